// js-runner loads this in place of each processor, and this loads the processor.
//
// On its own, js-runner loses what a processor throws, and drops messages that come before the processor listens.
// This reports to jvrunner through the processor's log, and keeps the runner alive until its standard input ends.

import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";

const { iri, config, endless, unwired } = JSON.parse(new URL(import.meta.url).searchParams.get("details"));

// How far a writer may be ahead of jvrunner. An endless source is never ahead, so that a failure costs it little.
const MESSAGES_AHEAD = endless ? 0 : 128;
const BYTES_AHEAD = 2 ** 22;
const POLLS_UNTIL_WARNING = 1000;
const never = new Promise(() => {});

export class Wrapper {
  #args;
  #logger;
  #processor;
  #transforming;
  #readers = [];
  #writers = [];

  constructor(args, logger) {
    this.#logger = logger;
    this.#args = this.#withOurPorts(args, new Map());
    this.#report("loaded");
    if (!globalThis[Symbol.for("jvrunner.exits")]) {
      globalThis[Symbol.for("jvrunner.exits")] = true;
      process.stdin.on("end", exit).resume();
    }
  }

  async init() {
    const Processor = await this.#phase("while loading", async () => {
      const name = config.clazz || "default";
      const found = (await import(config.file))[name];
      if (typeof found !== "function") throw new Error(`${config.file} exports no class as "${name}"`);
      return found;
    });
    await this.#phase("in init", () => {
      this.#processor = new Processor(this.#args, this.#logger);
      return this.#processor.init();
    });
  }

  async transform() {
    this.#transforming = this.#phase("in transform", () => this.#processor.transform());
  }

  async produce() {
    await this.#phase("in produce", () => this.#processor.produce());
    await this.#transforming;
    await this.#awaitCallbacks();
    for (const writer of this.#writers.filter((each) => !each.isDone())) {
      this.#report("warning", "it has ended without closing a writer");
      await writer.close();
    }
    await Promise.all(this.#readers.map((reader) => reader.expectEnd()));
    this.#report("finished");
    await never;
  }

  // It may have left its work to callbacks, or have forgotten to close a writer.
  async #awaitCallbacks() {
    const ports = [...this.#readers, ...this.#writers];
    for (let polls = 0; !ports.every((port) => port.isDone()); polls++) {
      if (ports.some((port) => port.isBusy())) polls = 0;
      else if (!hasCallbacks()) return;
      if (polls === POLLS_UNTIL_WARNING && !endless) {
        this.#report("warning", "it has returned with a channel left open, so the run waits for its callbacks");
      }
      await sleep(10, null, { ref: false });
    }
  }

  async #phase(when, work) {
    try {
      return await work();
    } catch (error) {
      this.#report("failed", `${when}: ${described(error)}`);
      await never;
    }
  }

  #report(event, text) {
    this.#logger.error(`\0jvrunner ${JSON.stringify({ iri, event, text })}`);
  }

  #withOurPorts(value, seen) {
    if (seen.has(value)) return seen.get(value);
    if (typeof value?.anys === "function") {
      this.#readers.push(new Reader(value, (event) => this.#report(event, value.uri)));
      seen.set(value, overlaid(value, this.#readers.at(-1), ["strings", "buffers", "streams", "anys", "cancel"]));
    } else if (typeof value?.any === "function") {
      this.#writers.push(new Writer(value, (work) => this.#phase("in a stream", work)));
      seen.set(value, overlaid(value, this.#writers.at(-1), ["string", "buffer", "stream", "any", "close"]));
    } else if (Array.isArray(value) || value?.constructor === Object) {
      seen.set(value, value);
      for (const key of Object.keys(value)) value[key] = this.#withOurPorts(value[key], seen);
    }
    return seen.get(value) ?? value;
  }
}

// It listens from the start, and each loop goes on where the last one was left.
class Reader {
  #reader;
  #report;
  #idle;
  #loops = 0;
  #wasRead = false;
  #isCancelled = false;

  constructor(reader, report) {
    this.#reader = reader;
    this.#report = report;
    this.#idle = this.#listen();
  }

  isBusy = () => this.#loops > 0;
  isDone = () => this.#isCancelled || (this.#wasRead && !this.isBusy());

  anys = () => this.#loop((message) => message);
  streams = () => this.#loop((message) => message.stream ?? once(message.buffer));
  buffers = () => this.#loop((message) => message.buffer ?? whole(message.stream));
  strings = () => this.#loop(async (message) => decoder.decode(message.buffer ?? (await whole(message.stream))));

  // The runner's own way to say this could not be told from the close of the channel's writer.
  cancel = async () => {
    this.#isCancelled = true;
    this.#report("cancelled");
    this.#reader.close();
  };

  async expectEnd() {
    for await (const _ of this.anys()) return this.#report("unread");
  }

  #listen() {
    return this.#reader.anys()[Symbol.asyncIterator]();
  }

  #loop(convert) {
    const messages = this.#idle ?? this.#listen();
    this.#idle = undefined;
    return { [Symbol.asyncIterator]: () => this.#read(messages, convert) };
  }

  async *#read(messages, convert) {
    this.#wasRead = true;
    this.#loops++;
    try {
      while (!this.#isCancelled) {
        const { done, value } = await messages.next();
        if (done) return;
        yield convert(value);
      }
    } finally {
      // A message counts as processed once every loop has taken it, so one that is left must not hold up the others.
      if (--this.#loops > 0) drain(messages);
      else this.#idle = messages;
    }
  }
}

// It does not wait for each message to arrive before it takes the next.
class Writer {
  #writer;
  #failOnError;
  #isClosed = false;
  #pending = 0;
  #bytes = 0;
  #last;
  #streaming;

  constructor(writer, failOnError) {
    this.#writer = writer;
    this.#failOnError = failOnError;
  }

  isBusy = () => this.#pending > 0;
  isDone = () => this.#isClosed || (unwired.includes(this.#writer.uri) && !this.isBusy());

  string = async (text) => this.#send(encoder.encode(text));
  // A copy, since the processor may reuse it before it has left.
  buffer = async (data) => this.#send(Buffer.from(data));

  any = async (message) => {
    if ("stream" in message) await this.stream(message.stream);
    if ("buffer" in message) await this.buffer(message.buffer);
    if ("string" in message) await this.string(message.string);
  };

  // A stream has a call of its own, so only waiting keeps it in order with other messages.
  stream = async (chunks, transform) => {
    const before = this.#last;
    // Half a message cannot be taken back, so an error fails the run.
    this.#streaming = this.#failOnError(async () => {
      await before;
      await this.#writer.stream(chunks, transform);
    });
    await this.#track(0, this.#streaming);
  };

  close = async () => {
    this.#isClosed = true;
    await this.#last;
    await this.#writer.close();
  };

  async #send(data) {
    const write = () => this.#writer.buffer(data);
    const arrival = this.#track(data.length, this.#streaming ? this.#streaming.then(write) : write());
    if (this.#pending > MESSAGES_AHEAD || this.#bytes > BYTES_AHEAD) await arrival;
  }

  #track(size, arrival) {
    this.#pending++;
    this.#bytes += size;
    this.#last = arrival.then(() => {
      this.#bytes -= size;
      if (--this.#pending === 0) this.#streaming = undefined;
    });
    return this.#last;
  }
}

const encoder = new TextEncoder();
const decoder = new TextDecoder();

// The runner's port, with some methods of ours.
function overlaid(port, ours, methods) {
  // The runner would send several lines of log for each message, which takes as long as the message.
  if (port.logger) port.logger.silent = true;
  return new Proxy(port, { get: (_, name) => (methods.includes(name) ? ours[name] : port[name]) });
}

async function* once(chunk) {
  yield chunk;
}

async function whole(stream) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return Buffer.concat(chunks);
}

async function drain(messages) {
  for await (const message of messages) for await (const _ of message.stream ?? []);
}

// Whether a timer, a server, a request or a child process could still call back. The pipes are the runner's own.
function hasCallbacks() {
  return process.getActiveResourcesInfo().some((kind) => kind !== "PipeWrap");
}

// As the runner does, this gives work that nobody waits for half a second.
async function exit() {
  for (let i = 0; i < 50 && hasCallbacks(); i++) await sleep(10);
  process.exit(0);
}

// An error with its causes and the processor's part of its stack.
function described(error) {
  const isOwn = (line) => !/^\s+at .*(wrapper\.mjs|js-runner\/lib|node:internal)/.test(line);
  return inspect(error).split("\n").filter(isOwn).join("\n");
}
