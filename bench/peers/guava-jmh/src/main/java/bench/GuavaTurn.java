package bench;

import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnels;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.*;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/**
 * One turn of the filter suite for Guava. The method is described in bench/filter.go.
 *
 * <pre>GuavaTurn KEYS SAMPLE</pre>
 */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@OperationsPerInvocation(GuavaTurn.CHUNK_KEYS)
@Warmup(iterations = 2, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 2, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@Fork(value = 1, jvmArgs = {"-Xms3g", "-Xmx3g", "-XX:+UseParallelGC", "-XX:+UseTransparentHugePages"})
public class GuavaTurn {
  static final int CHUNK_KEYS = 1000;
  /** Keys from this number on are never added. */
  static final long ABSENT = 1L << 40;
  /** Up to this many keys are really added; more are simulated. */
  static final long PATIENCE = 5_000_000;

  /** A base class, as JMH would give a set-up method and a benchmark different instances. */
  @State(Scope.Thread)
  public static class Chunk {
    @Param("0") public long n;
    @Param("0") public long sample;
    final byte[][] keys = new byte[CHUNK_KEYS][16];
    final boolean[] answers = new boolean[CHUNK_KEYS];

    /** Makes the keys from number first on: each is SplitMix64 of its number, in hex. */
    void generate(long first) {
      for (int i = 0; i < CHUNK_KEYS; i++) {
        long x = (first + i) * 0x9e3779b97f4a7c15L;
        x = (x ^ x >>> 30) * 0xbf58476d1ce4e5b9L;
        x = (x ^ x >>> 27) * 0x94d049bb133111ebL;
        x ^= x >>> 31;
        for (int digit = 0; digit < 16; digit++) {
          keys[i][digit] = (byte) "0123456789abcdef".charAt((int) (x >>> (60 - 4 * digit) & 15));
        }
      }
    }

    BloomFilter<byte[]> filterHolding(long count) throws IOException {
      BloomFilter<byte[]> filter = BloomFilter.create(Funnels.byteArrayFunnel(), n, 0.01);
      if (count > PATIENCE) {
        return simulate(filter, count);
      }
      for (long i = 0; i < count; i += CHUNK_KEYS) {
        generate(i);
        for (byte[] key : keys) {
          filter.put(key);
        }
      }
      return filter;
    }
  }

  @State(Scope.Thread)
  public static class Adding extends Chunk {
    BloomFilter<byte[]> start, filter;
    long first, end, next;

    @Setup(Level.Trial)
    public void fill() throws IOException {
      long window = Math.min(sample, n / 2);
      first = (n - 2 * window) / 2;
      next = end = first + 2 * window;
      start = filterHolding(first);
    }

    @Setup(Level.Invocation)
    public void advance() {
      if (next >= end) {
        filter = start.copy();
        next = first;
      }
      generate(next);
      next += CHUNK_KEYS;
    }

    @TearDown(Level.Trial)
    public void check() {
      for (byte[] key : keys) {
        if (!filter.mightContain(key)) {
          throw new AssertionError("a key that was added is absent");
        }
      }
    }
  }

  @State(Scope.Thread)
  public static class Checking extends Chunk {
    BloomFilter<byte[]> filter;
    long next = ABSENT;

    @Setup(Level.Trial)
    public void fill() throws IOException {
      filter = filterHolding(n);
    }

    @Setup(Level.Invocation)
    public void advance() {
      generate(next);
      next += CHUNK_KEYS;
    }
  }

  @Benchmark
  public void add(Adding state) {
    for (byte[] key : state.keys) {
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

  static ByteBuffer serialize(BloomFilter<byte[]> filter) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    filter.writeTo(out);
    return ByteBuffer.wrap(out.toByteArray());
  }

  /** Sets as many random bits as adding count keys would, as setRandomBits in ../golang does. */
  static BloomFilter<byte[]> simulate(BloomFilter<byte[]> empty, long count) throws IOException {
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
    return BloomFilter.readFrom(new ByteArrayInputStream(form.array()), Funnels.byteArrayFunnel());
  }

  public static void main(String[] args) throws Exception {
    Map<String, Double> times = new HashMap<>();
    var options = new OptionsBuilder().param("n", args[0]).param("sample", args[1])
        .verbosity(VerboseMode.SILENT).shouldFailOnError(true).build();
    for (RunResult result : new Runner(options).run()) {
      times.put(result.getPrimaryResult().getLabel(), result.getPrimaryResult().getScore());
    }

    Chunk chunk = new Chunk();
    chunk.n = Long.parseLong(args[0]);
    BloomFilter<byte[]> filter = chunk.filterHolding(chunk.n);
    long tried = 0, positives = 0;
    for (; tried < Long.parseLong(args[1]); tried += CHUNK_KEYS) {
      chunk.generate(ABSENT + tried);
      for (byte[] key : chunk.keys) {
        positives += filter.mightContain(key) ? 1 : 0;
      }
    }
    // It has no batch calls.
    System.out.printf(Locale.ROOT,
        "{\"batch add\": %1$f, \"single add\": %1$f, \"batch lookup\": %2$f, \"single lookup\": %2$f, \"bits a key\": %3$f, \"rate\": %4$f}",
        times.get("add"), times.get("lookup"), 64.0 * serialize(filter).getInt(2) / chunk.n, 100.0 * positives / tried);
  }
}
