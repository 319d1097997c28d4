import { Processor } from "@rdfc/js-runner";

class Idle extends Processor {
  async init() {}
  async transform() {}
  async produce() {}
}

export class Count extends Idle {
  async produce() {
    for (let n = 0; n < this.count; n++) await this.output.string(`message ${n}`);
    await this.output.close();
  }
}

export class Pass extends Idle {
  async transform() {
    for await (const message of this.input.strings()) await this.output.string(message);
    await this.output.close();
  }
}

export class Expect extends Idle {
  async transform() {
    let seen = 0;
    for await (const message of this.input.strings()) if (message !== `message ${seen++}`) process.exit(1);
    if (seen !== this.count) process.exit(1);
  }
}
