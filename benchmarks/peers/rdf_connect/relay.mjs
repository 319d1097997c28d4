// The least that an orchestrator can do for pipeline.ttl, if like RDF-Connect's it holds each sender until the
// receiver is done. It reads no imports, checks nothing and shows no log.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import grpc from "@grpc/grpc-js";
import { RunnerService } from "@rdfc/proto";

const file = new URL("processors.mjs", import.meta.url).href;
const classes = ["Count", "Pass", "Expect"];

function connect(call) {
  const senders = new Map();
  let [number, initialized] = [0, 0];
  call.on("end", () => call.end());
  call.on("data", (news) => {
    if (news.identify) {
      call.write({ pipeline: readFileSync(new URL("pipeline.ttl", import.meta.url), "utf8") });
      for (const clazz of classes) {
        const uri = `https://example.org/${clazz.toLowerCase()}`;
        call.write({ proc: { uri, config: JSON.stringify({ file, clazz }), arguments: "{}" } });
      }
    } else if (news.initialized && ++initialized === classes.length) {
      call.write({ start: {} });
    } else if (news.msg) {
      const { channel, data, localSequenceNumber } = news.msg;
      senders.set(number, { channel, localSequenceNumber });
      call.write({ msg: { channel, data, globalSequenceNumber: number++ } });
    } else if (news.processed) {
      call.write({ processed: senders.get(news.processed.globalSequenceNumber) });
      senders.delete(news.processed.globalSequenceNumber);
    } else if (news.close) {
      call.write({ close: news.close });
    }
  });
}

const server = new grpc.Server();
server.addService(RunnerService, { connect, logStream: (call) => call.resume() });
server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (_, port) => {
  const options = { cwd: new URL(".", import.meta.url), stdio: "inherit" };
  spawn("npx", ["--no", "js-runner", `127.0.0.1:${port}`, "urn:runner"], options).on("exit", process.exit);
});
