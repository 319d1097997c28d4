// actors.py has much the same acts.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Processor } from "@rdfc/js-runner";

const forever = () => sleep(1e6);

const producers = {
  async count({ output, count }) {
    for (let n = 0; n < count; n++) await output.string(`${n}`);
  },
  async countAtOnce({ output, count }) {
    await Promise.all(Array.from({ length: count }, (_, n) => output.string(`${n}`)));
  },
  async say({ output, text }) {
    for (const message of JSON.parse(text)) await output.string(message);
  },
  async allBytes({ output }) {
    await output.buffer(Uint8Array.from({ length: 256 }, (_, n) => n));
    await output.string("\ufeffé\r\n");
    await output.string("");
  },
  async stream({ output, text, count }) {
    await output.string(text);
    await output.stream(
      (async function* () {
        for (let n = 0; n < count; n++) yield Buffer.from(text.repeat(2 ** 16));
      })(),
    );
    await output.string(text);
  },
  async overlapStreams({ output }) {
    async function* slowly(text) {
      await sleep(20);
      yield Buffer.from(text);
    }
    await Promise.all([output.stream(slowly("0")), output.string("1"), output.stream(slowly("2")), output.string("3")]);
  },
  async showArguments({ output, count, settings }) {
    await output.string(JSON.stringify([count, settings.count, settings.flag]));
  },
  async talk({ logger, text }) {
    logger.info(`informs of ${text}`);
    logger.error(`has handled ${text}`);
    console.log(`prints ${text}`);
    console.error(`\x1b[31mcomplains of\x1b[0m ${text}`);
  },
  // Says each group of messages once a file with the group's number is there.
  async follow({ output, text }) {
    for (const [number, group] of JSON.parse(text).entries()) {
      while (!existsSync(`${number}`)) await sleep(5);
      if (group === "throw") throw new Error("the feed is gone");
      await Promise.all(group.map((message) => output.string(message)));
    }
    await forever();
  },
  async linger() {
    writeFileSync("pids", `${process.pid} ${spawn("sleep", ["600"]).pid}`);
    await forever();
  },
  async throwInProduce({ output }) {
    await output.string("first");
    await output.close();
    throw new Error("boom");
  },
};

const transformers = {
  async echo({ input, output }) {
    for await (const message of input.anys()) await output.any(message);
  },
  async echoLate({ input, output }) {
    await sleep(50);
    for await (const message of input.strings()) await output.string(message);
  },
  async bracket({ input, output }) {
    for await (const message of input.strings()) await output.string(`[${message}]`);
  },
  async digest({ input, output }) {
    for await (const chunks of input.streams()) {
      await sleep(20);
      const hash = createHash("md5");
      for await (const chunk of chunks) hash.update(chunk);
      await output.string(hash.digest("hex"));
    }
  },
  async measure({ input, output }) {
    for await (const data of input.buffers()) await output.string(`${data.length}`);
  },
  async head({ input, output }) {
    for await (const message of input.strings()) {
      await output.string(message);
      break;
    }
  },
  async dropRepeats({ input, output }) {
    const seen = new Set();
    for await (const message of input.strings()) {
      if (!seen.has(message)) await output.string(message);
      seen.add(message);
    }
  },
  async ignore({ input }) {
    for await (const _ of input.strings());
  },
  async cancel({ input, output }) {
    for await (const message of input.strings()) {
      await output.string(message);
      await input.cancel();
    }
  },
  async behead({ input, output }) {
    for await (const _ of input.strings()) break;
    for await (const message of input.strings()) await output.string(message);
  },
  async twice({ input, output }) {
    await Promise.all([transformers.echo({ input, output }), transformers.bracket({ input, output })]);
  },
  async throwAtOnce() {
    throw new Error("boom");
  },
  async throwAtMessage({ input }) {
    for await (const _ of input.strings()) throw new Error("boom");
  },
  async throwAtEnd({ input, output }) {
    await transformers.echo({ input, output });
    await output.close();
    throw new Error("boom");
  },
  async exit({ input }) {
    for await (const _ of input.strings()) process.exit(0);
  },
  async die({ input }) {
    for await (const _ of input.strings()) process.kill(process.pid, "SIGKILL");
  },
};

export class Actor extends Processor {
  async init() {
    if (this.act === "throwInInit") throw new Error("boom");
    if (this.act === "closeInInit") await this.output.close();
  }

  async transform() {
    if (this.act === "inBackground") this.#perform(transformers.echoLate);
    else if (this.act === "throwInBackground") this.#perform(transformers.throwAtMessage);
    else if (this.act === "leaveOpen") await transformers.echo(this);
    else await this.#perform(transformers[this.act]);
  }

  async produce() {
    await this.#perform(producers[this.act]);
  }

  async #perform(act) {
    if (!act) return;
    await act(this);
    await this.output?.close();
  }
}
