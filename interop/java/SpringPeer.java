import java.util.List;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.core.RedisTemplate;
import org.springframework.data.redis.core.StringRedisTemplate;

/** The one-bit filter, as Spring services write it. */
public class SpringPeer implements Peer.Library {
  private static final int TIMEOUT_MS = 60_000;

  private JedisConnectionFactory factory;
  private RedisTemplate<String, String> template;
  private String name;

  private static long offset(Object key) {
    return (long) (Math.abs(key.hashCode()) % Math.pow(2, 32));
  }

  @Override
  @SuppressWarnings("deprecation") // setTimeout
  public Object call(String verb, List<String> args) {
    switch (verb) {
      case "add" -> {
        return Peer.each(args, key -> !template.opsForValue().setBit(name, offset(key), true));
      }
      case "has" -> {
        return Peer.each(args, key -> template.opsForValue().getBit(name, offset(key)));
      }
      case "connect" -> {
        String[] hostAndPort = args.get(0).split(":");
        factory = args.size() > 1
            ? new JedisConnectionFactory(new RedisClusterConfiguration(args))
            : new JedisConnectionFactory(new RedisStandaloneConfiguration(hostAndPort[0], Integer.parseInt(hostAndPort[1])));
        factory.setTimeout(TIMEOUT_MS);
        factory.afterPropertiesSet();
      }
      case "open" -> {
        name = (String) Peer.value(args.get(0));
        template = args.get(1).equals("jdk") ? new RedisTemplate<>() : new StringRedisTemplate();
        template.setConnectionFactory(factory);
        template.afterPropertiesSet();
      }
      case "close" -> factory.destroy();
      default -> throw new IllegalArgumentException(verb);
    }
    return "";
  }
}
