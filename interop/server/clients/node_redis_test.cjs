const assert = require("node:assert/strict");
const { createClient, RESP_TYPES } = require("redis");

async function main(host, port, token) {
  const client = await createClient({ url: `redis://${host}:${port}`, password: token || undefined }).connect();
  assert.equal(await client.bf.reserve("f", 0.0001, 1000), "OK");
  await assert.rejects(client.bf.reserve("f", 0.0001, 1000), /item exists/);
  assert.equal(await client.bf.add("f", "a"), true);
  assert.deepEqual(await client.bf.mAdd("f", ["a", "布隆", "7"]), [false, true, true]);
  assert.equal(await client.bf.exists("f", "7"), true);
  assert.deepEqual(await client.bf.mExists("f", ["布隆", "b"]), [true, false]);
  assert.deepEqual(await client.bf.insert("g", ["a", "a"], { CAPACITY: 50, ERROR: 0.001, NONSCALING: true }), [true, false]);
  assert.equal(await client.bf.card("f"), 3);
  const info = await client.bf.info("f");
  assert.deepEqual([info.Capacity, info["Number of items inserted"]], [1000, 3]);

  assert.deepEqual(await client.multi().bf.add("f", "c").bf.exists("f", "c").exec(), [true, true]);
  assert.equal(await client.expire("g", 3600), 1);
  assert.equal(await client.del("g"), 1);
  assert.deepEqual((await client.scan("0")).keys, ["f"]);

  const binary = client.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer });
  for (let dump = await binary.bf.scanDump("f", 0); dump.iterator !== 0; dump = await binary.bf.scanDump("f", dump.iterator)) {
    await client.bf.loadChunk("loaded", dump.iterator, dump.chunk);
  }
  assert.equal(await client.bf.exists("loaded", "7"), true);
  assert.equal((await client.moduleList())[0].name, "bf");
  assert.equal((await client.commandInfo(["bf.add"]))[0].arity, 3);
  await client.close();
  console.log("passed");
}

main(...process.argv.slice(2));
