import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RBloomFilterNative;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;

public class RedissonTest {
  static void expect(Object want, Object got) {
    if (!want.equals(got)) {
      throw new AssertionError("got " + got + ", want " + want);
    }
  }

  static void test(RedissonClient client) throws Exception {
    RBloomFilterNative<String> filter = client.getBloomFilterNative("new", StringCodec.INSTANCE);
    filter.init(0.0001, 1_000_000);
    expect(true, filter.add("a"));
    expect(Set.of("b"), filter.add(List.of("a", "b")));
    expect(Set.of("b"), filter.exists(List.of("b", "c")));
    expect(1_000_000L, filter.getInfo().getCapacity());
    expect(true, filter.sizeInMemory() > 2_000_000);

    try { // it sends a script
      filter.expireAsync(Duration.ofHours(1)).get(1, TimeUnit.MINUTES);
      throw new AssertionError("a script was run");
    } catch (ExecutionException e) {
      expect(true, e.getMessage().contains("getKeys().expire"));
    }
    expect(1L, client.getKeys().expire(Duration.ofHours(1), "new"));
    filter.rename("live");
    expect(true, filter.copy("copied"));
    expect(false, filter.renamenx("copied"));
    expect(true, filter.remainTimeToLive() > 0 && filter.getExpireTime() > System.currentTimeMillis());

    RBloomFilterNative<String> loaded = client.getBloomFilterNative("loaded", StringCodec.INSTANCE);
    for (var chunk = filter.scanDump(0); chunk.getIterator() != 0; chunk = filter.scanDump(chunk.getIterator())) {
      loaded.loadChunk(chunk.getIterator(), chunk.getData());
    }
    expect(true, loaded.exists("a"));
    expect(2L, loaded.count());
    expect(true, loaded.delete());
  }

  public static void main(String[] args) throws Exception {
    Config config = new Config();
    config.useSingleServer().setAddress("redis://" + args[0] + ":" + args[1]).setTimeout(60_000);
    RedissonClient client = Redisson.create(config);
    try {
      test(client);
    } finally {
      client.shutdown(0, 5, TimeUnit.SECONDS);
    }
    System.out.println("passed");
  }
}
