import java.util.List;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RBloomFilter;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.Codec;
import org.redisson.config.Config;

/** A Redisson client, and one RBloomFilter at a time. */
public class RedissonPeer implements Peer.Library {
  /** Long enough for a loaded machine, where a retry would change an add's answer. */
  private static final int TIMEOUT_MS = 60_000;

  private RedissonClient client;
  private RBloomFilter<Object> filter;

  @Override
  @SuppressWarnings("deprecation") // expire(long, TimeUnit) is the form that both versions have
  public Object call(String verb, List<String> args) throws Exception {
    return switch (verb) {
      case "connect" -> connect(args);
      case "close" -> {
        client.shutdown(0, 5, TimeUnit.SECONDS);
        yield "";
      }
      case "open" -> open((String) Peer.value(args.get(0)), args.get(1));
      case "tryInit" -> filter.tryInit(Long.parseLong(args.get(0)), Double.parseDouble(args.get(1)));
      case "add" -> Peer.each(args, key -> filter.add(key));
      case "has" -> Peer.each(args, key -> filter.contains(key));
      case "count" -> filter.count();
      case "config" -> filter.getSize() + " " + filter.getHashIterations() + " " + filter.getExpectedInsertions()
          + " " + filter.getFalseProbability();
      case "expire" -> filter.expire(Long.parseLong(args.get(0)), TimeUnit.SECONDS);
      case "remainTimeToLive" -> filter.remainTimeToLive();
      case "isExists" -> filter.isExists();
      case "delete" -> filter.delete();
      default -> throw new IllegalArgumentException(verb);
    };
  }

  /** Several addresses are a cluster. */
  private String connect(List<String> addresses) {
    Config config = new Config();
    config.setNettyThreads(2).setThreads(2);
    String[] urls = addresses.stream().map(address -> "redis://" + address).toArray(String[]::new);
    if (urls.length > 1) {
      config.useClusterServers().addNodeAddress(urls).setTimeout(TIMEOUT_MS)
          .setMasterConnectionMinimumIdleSize(2).setSlaveConnectionMinimumIdleSize(2);
    } else {
      config.useSingleServer().setAddress(urls[0]).setTimeout(TIMEOUT_MS).setConnectionMinimumIdleSize(2);
    }
    client = Redisson.create(config);
    return "";
  }

  /** An empty codec is the version's default. */
  private String open(String name, String codec) throws ReflectiveOperationException {
    filter = codec.isEmpty()
        ? client.getBloomFilter(name)
        : client.getBloomFilter(name, (Codec) Class.forName(codec).getConstructor().newInstance());
    return "";
  }
}
