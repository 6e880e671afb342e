import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Predicate;

/**
 * Does what the Go tests ask. A request is a line of tab-separated words. Its reply is a line
 * that starts with "+" and has the result, or starts with "-" and has the exception.
 * "use CLASS" picks the library that later requests go to.
 */
public class Peer {
  interface Library {
    Object call(String verb, List<String> args) throws Exception;
  }

  /** A String comes as UTF-16 in hex, so that no charset has a say. */
  static Object value(String word) {
    String text = word.substring(1);
    return switch (word.charAt(0)) {
      case 'S' -> ByteBuffer.wrap(HexFormat.of().parseHex(text)).asCharBuffer().toString();
      case 'B' -> HexFormat.of().parseHex(text);
      case 'L' -> Long.valueOf(text);
      case 'I' -> Integer.valueOf(text);
      default -> throw new IllegalArgumentException(word);
    };
  }

  /** One digit for each value's answer. */
  static String each(List<String> words, Predicate<Object> call) {
    StringBuilder answers = new StringBuilder();
    for (String word : words) {
      answers.append(call.test(value(word)) ? '1' : '0');
    }
    return answers.toString();
  }

  public static void main(String[] ignored) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err); // libraries log there
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
    Library library = null;
    for (String line; (line = requests.readLine()) != null; replies.flush()) {
      List<String> words = List.of(line.split("\t", -1));
      try {
        if (words.get(0).equals("use")) {
          library = (Library) Class.forName(words.get(1)).getConstructor().newInstance();
          replies.print("+\n");
        } else {
          replies.print("+" + library.call(words.get(0), words.subList(1, words.size())) + "\n");
        }
      } catch (Exception | LinkageError e) {
        Throwable cause = e;
        while (cause.getCause() != null) {
          cause = cause.getCause();
        }
        replies.print("-" + (e + " from " + cause).replace('\n', ' ') + "\n");
      }
    }
    System.exit(0);
  }
}
