import java.util.List;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.bloom.BFInsertParams;
import redis.clients.jedis.exceptions.JedisDataException;

public class JedisTest {
  static void expect(Object want, Object got) {
    if (!want.equals(got)) {
      throw new AssertionError("got " + got + ", want " + want);
    }
  }

  public static void main(String[] args) {
    String password = args[2].isEmpty() ? "" : ":" + args[2] + "@";
    try (RedisClient client = RedisClient.create("redis://" + password + args[0] + ":" + args[1])) {
      expect("OK", client.bfReserve("f", 0.0001, 1000));
      try {
        client.bfReserve("f", 0.0001, 1000);
        throw new AssertionError("the filter was reserved twice");
      } catch (JedisDataException e) {
        expect("ERR item exists", e.getMessage());
      }
      expect(true, client.bfAdd("f", "a"));
      expect(List.of(false, true, true), client.bfMAdd("f", "a", "\u5e03\u9686", "7"));
      expect(true, client.bfExists("f", "7"));
      expect(List.of(true, false), client.bfMExists("f", "\u5e03\u9686", "b"));
      expect(List.of(true, false), client.bfInsert("g", new BFInsertParams().capacity(50).error(0.001).nonScaling(), "a", "a"));
      expect(3L, client.bfCard("f"));
      expect(1000L, client.bfInfo("f").get("Capacity"));

      try (var transaction = client.multi()) {
        transaction.bfAdd("f", "c");
        transaction.bfExists("f", "c");
        expect(List.of(true, true), transaction.exec());
      }
      expect(1L, client.expire("g", 3600));
      expect(1L, client.del("g"));
      expect(List.of("f"), client.scan("0").getResult());
    }
    System.out.println("passed");
  }
}
