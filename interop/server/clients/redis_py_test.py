import sys

import redis

host, port, token = sys.argv[1:]
client = redis.Redis(host=host, port=int(port), password=token or None)
bloom = client.bf()

assert bloom.reserve("f", 0.0001, 1000)
try:
    bloom.reserve("f", 0.0001, 1000)
    sys.exit("the filter was reserved twice")
except redis.ResponseError as error:
    assert "item exists" in str(error)
assert bloom.add("f", "a")
assert bloom.madd("f", "a", "布隆", b"\xff\x00") == [False, True, True]
assert bloom.exists("f", b"\xff\x00")
assert bloom.mexists("f", "布隆", "b") == [True, False]
assert bloom.insert("g", ["a", "a"], capacity=50, error=0.001, noScale=True) == [True, False]
assert bloom.card("f") == 3
info = bloom.info("f")
assert (info.capacity, info.insertedNum) == (1000, 3)

transaction = client.pipeline()
transaction.execute_command("BF.ADD", "f", "c").execute_command("BF.EXISTS", "f", "c")
assert transaction.execute() == [True, True]
assert client.expire("g", 3600) and client.ttl("g") > 3000
assert client.delete("g") == 1
assert list(client.scan_iter()) == [b"f"]
assert client.info()["role"] == "master" and client.info()["arch_bits"] in (32, 64)
assert client.command()["bf.exists"]["first_key_pos"] == 1 and len(client.module_list()) == 1
assert client.rename("f", "old") and client.copy("old", "f") and client.memory_usage("f") > 0

iterator, data = bloom.scandump("f", 0)
while iterator != 0:
    bloom.loadchunk("loaded", iterator, data)
    iterator, data = bloom.scandump("f", iterator)
assert bloom.mexists("loaded", "布隆", "b") == [True, False]

seen = client.bf()  # client is a redis.Redis
seen.reserve("pages", 0.001, 1_000_000)
assert seen.add("pages", "https://example.com/")
assert not seen.exists("pages", "https://example.org/")
print("passed")
