import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnel;
import com.google.common.hash.Funnels;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.List;

/** One Guava BloomFilter. Its serialized form travels as hex. */
public class GuavaPeer implements Peer.Library {
  private Funnel<Object> funnel;
  private BloomFilter<Object> filter;

  @Override
  public Object call(String verb, List<String> args) throws IOException {
    switch (verb) {
      case "funnel" -> funnel = funnel(args.get(0));
      case "create" -> filter = BloomFilter.create(funnel, Long.parseLong(args.get(0)), Double.parseDouble(args.get(1)));
      case "readFrom" -> filter = read(args.get(0));
      case "putAll" -> filter.putAll(read(args.get(0)));
      default -> {
        return ask(verb, args);
      }
    }
    return "";
  }

  private Object ask(String verb, List<String> args) throws IOException {
    return switch (verb) {
      case "add" -> Peer.each(args, filter::put);
      case "has" -> Peer.each(args, filter::mightContain);
      case "approximateElementCount" -> filter.approximateElementCount();
      case "expectedFpp" -> filter.expectedFpp();
      case "writeTo" -> {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        filter.writeTo(out);
        yield HexFormat.of().formatHex(out.toByteArray());
      }
      default -> throw new IllegalArgumentException(verb);
    };
  }

  private BloomFilter<Object> read(String hex) throws IOException {
    return BloomFilter.readFrom(new ByteArrayInputStream(HexFormat.of().parseHex(hex)), funnel);
  }

  @SuppressWarnings("unchecked")
  private static Funnel<Object> funnel(String name) {
    Funnel<?> funnel = switch (name) {
      case "string" -> Funnels.stringFunnel(StandardCharsets.UTF_8);
      case "chars" -> Funnels.unencodedCharsFunnel();
      case "long" -> Funnels.longFunnel();
      case "int" -> Funnels.integerFunnel();
      case "bytes" -> Funnels.byteArrayFunnel();
      default -> throw new IllegalArgumentException(name);
    };
    return (Funnel<Object>) funnel;
  }
}
