package bench;

import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnel;
import com.google.common.hash.Funnels;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.StringJoiner;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.*;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/**
 * One turn of the filter suite for Guava. The method is described in bench/filter.go.
 *
 * <pre>GuavaTurn RATE KEYS FILLINGS BATCHES FILE...</pre>
 */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@OperationsPerInvocation(GuavaTurn.CHUNK_KEYS)
@Warmup(iterations = 2, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 2, time = 250, timeUnit = TimeUnit.MILLISECONDS)
@Fork(value = 1, jvmArgs = {"-Xms3g", "-Xmx3g", "-XX:+UseParallelGC", "-XX:+UseTransparentHugePages"})
public class GuavaTurn {
  static final int CHUNK_KEYS = 1000;
  /** Up to this many keys are really added; more are simulated. */
  static final long PATIENCE = 5_000_000;

  /** A base class, as JMH would give a set-up method and a benchmark different instances. */
  @State(Scope.Thread)
  public static class Chunk {
    @Param("0") public double rate;
    @Param("0") public long n;
    @Param("0") public long batches;
    @Param("") public String file;
    final Object[] keys = new Object[CHUNK_KEYS];
    final boolean[] answers = new boolean[CHUNK_KEYS];
    ByteBuffer input;

    boolean integers() {
      return file.endsWith("/integer");
    }

    /** Takes the next batch. JMH runs for a time, so the file may start again. */
    void read() throws IOException {
      if (input == null) {
        try (FileChannel channel = FileChannel.open(Path.of(file))) {
          input = channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size()).order(ByteOrder.LITTLE_ENDIAN);
        }
      }
      if (!input.hasRemaining()) {
        input.rewind();
      }
      byte[] lengths = new byte[CHUNK_KEYS];
      input.get(lengths);
      boolean integers = integers();
      for (int i = 0; i < CHUNK_KEYS; i++) {
        if (integers) {
          keys[i] = input.getLong();
        } else {
          input.get((byte[]) (keys[i] = new byte[lengths[i] & 255]));
        }
      }
    }

    @SuppressWarnings("unchecked")
    BloomFilter<Object> filterHolding(long count) throws IOException {
      Funnel<Object> funnel = (Funnel<Object>) (Funnel<?>) (integers() ? Funnels.longFunnel() : Funnels.byteArrayFunnel());
      BloomFilter<Object> filter = BloomFilter.create(funnel, n, rate);
      if (count > PATIENCE) {
        return simulate(filter, funnel, count);
      }
      new SplittableRandom().longs(count).forEach(key -> filter.put(integers() ? key : ByteBuffer.allocate(8).putLong(key).array()));
      return filter;
    }
  }

  @State(Scope.Thread)
  public static class Adding extends Chunk {
    BloomFilter<Object> start, filter;
    long left; // batches, until the filter is set back

    @Setup(Level.Trial)
    public void fill() throws IOException {
      start = filterHolding(n / 2 - batches * CHUNK_KEYS);
    }

    @Setup(Level.Invocation)
    public void advance() throws IOException {
      if (left == 0) {
        filter = start.copy();
        left = 2 * batches;
      }
      left--;
      read();
    }

    @TearDown(Level.Trial)
    public void check() {
      for (Object key : keys) {
        if (!filter.mightContain(key)) {
          throw new AssertionError("a key that was added is absent");
        }
      }
    }
  }

  @State(Scope.Thread)
  public static class Checking extends Chunk {
    BloomFilter<Object> filter;

    @Setup(Level.Trial)
    public void fill() throws IOException {
      filter = filterHolding(n);
    }

    @Setup(Level.Invocation)
    public void advance() throws IOException {
      read();
    }
  }

  @Benchmark
  public void add(Adding state) {
    for (Object key : state.keys) {
      state.filter.put(key);
    }
  }

  @Benchmark
  public void lookup(Checking state) {
    for (int i = 0; i < CHUNK_KEYS; i++) {
      state.answers[i] = state.filter.mightContain(state.keys[i]);
    }
  }

  /** Strategy, hashes and the number of words, which follow. */
  static final int HEADER_BYTES = 6;

  static ByteBuffer serialize(BloomFilter<Object> filter) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    filter.writeTo(out);
    return ByteBuffer.wrap(out.toByteArray());
  }

  /** Sets as many random bits as adding count keys would, as setRandomBits in ../golang does. */
  static BloomFilter<Object> simulate(BloomFilter<Object> empty, Funnel<Object> funnel, long count) throws IOException {
    ByteBuffer form = serialize(empty);
    int hashes = form.get(1), words = form.getInt(2), precision = 12;
    long digits = Math.round(-Math.expm1(-hashes * count / (64.0 * words)) * (1 << precision));
    SplittableRandom random = new SplittableRandom();
    form.position(HEADER_BYTES);
    while (form.hasRemaining()) {
      long word = 0;
      for (int digit = 0; digit < precision; digit++) {
        word = (digits >> digit & 1) == 1 ? word | random.nextLong() : word & random.nextLong();
      }
      form.putLong(word);
    }
    return BloomFilter.readFrom(new ByteArrayInputStream(form.array()), funnel);
  }

  public static void main(String[] args) throws Exception {
    StringJoiner figures = new StringJoiner(", ", "{", "}");
    for (String file : Arrays.copyOfRange(args, 4, args.length)) {
      String shape = "\"" + Path.of(file).getFileName() + "/";
      var options = new OptionsBuilder().param("rate", args[0]).param("n", args[1]).param("batches", args[3]).param("file", file)
          .verbosity(VerboseMode.SILENT).shouldFailOnError(true).build();
      for (RunResult result : new Runner(options).run()) {
        String figure = result.getPrimaryResult().getLabel() + "\": " + result.getPrimaryResult().getScore();
        figures.add(shape + "batch " + figure).add(shape + "single " + figure); // it has no batch calls
      }

      Chunk chunk = new Chunk();
      chunk.rate = Double.parseDouble(args[0]);
      chunk.n = Long.parseLong(args[1]);
      chunk.file = file;
      BloomFilter<Object> filter = chunk.filterHolding(chunk.n);
      long tried = 0, positives = 0;
      for (; tried < 2 * Long.parseLong(args[2]) * Long.parseLong(args[3]) * CHUNK_KEYS; tried += CHUNK_KEYS) {
        chunk.read();
        positives += Arrays.stream(chunk.keys).filter(filter::mightContain).count();
      }
      figures.add(shape + "rate\": " + 100.0 * positives / tried);
      figures.add(shape + "bits a key\": " + 64.0 * serialize(filter).getInt(2) / chunk.n);
    }
    System.out.println(figures);
  }
}
