// Feeds an HTTP channel, knowing only docs/wire.md. Arguments: the channel's URL and the run's token.
const [url, token] = process.argv.slice(2);

function pack(value) {
  const head = (tag, length) => Buffer.from([tag, length >>> 24, length >>> 16, length >>> 8, length]);
  if (value === null) return Buffer.from([0xc0]);
  if (typeof value === "boolean") return Buffer.from([value ? 0xc3 : 0xc2]);
  if (Number.isInteger(value)) return head(0xd2, value);
  if (typeof value === "string") return Buffer.concat([head(0xdb, Buffer.byteLength(value)), Buffer.from(value)]);
  if (Array.isArray(value)) return Buffer.concat([head(0xdd, value.length), ...value.map(pack)]);
  return Buffer.concat([head(0xdf, Object.keys(value).length), ...Object.entries(value).flat().map(pack)]);
}

async function post(sequence, kind, body = Buffer.alloc(0)) {
  const headers = {
    Authorization: `Bearer ${token}`,
    "Content-Type": "application/vnd.msgpack",
    "Jvrunner-Sequence": sequence,
    "Jvrunner-Kind": kind,
  };
  console.log((await fetch(url, { method: "POST", headers, body })).status);
}

await post(0, "data", pack([1, "zwölf"]));
await post(0, "data", pack([1, "zwölf"]));
await post(1, "data", pack([{ a: [null, true] }]));
await post(2, "end");
