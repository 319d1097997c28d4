import { Processor } from "@rdfc/js-runner";

// Makes up a reading for each hour.
export class Thermometer extends Processor {
  async init() {}

  async transform() {}

  async produce() {
    for (let hour = 0; hour < this.hours; hour++) {
      const fahrenheit = Math.round(59 - 9 * Math.cos((hour / 12) * Math.PI));
      await this.writer.string(JSON.stringify({ hour, fahrenheit }));
    }
    await this.writer.close();
  }
}
