package siskin.llm;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CancellationException;

/** The methods that Rust implements. A prompt is the bytes of a text, or a Chat.Snapshot. */
final class Native {
  static {
    System.loadLibrary("siskin_jni");
  }

  private Native() {}

  static native long openPath(int kind, byte[] path, LoadOptions options);

  /** The owner is passed so that its finaliser cannot close the descriptor during the call. */
  static native long openDescriptor(
      int kind, Object owner, int descriptor, long offset, long length, LoadOptions options);

  /** This and the next unpack, if they do not pack. */
  static native void packPath(
      boolean packs, byte[] path, byte[] output, LoadOptions.Listener listener);

  static native void packDescriptor(
      boolean packs,
      Object owner,
      int descriptor,
      long offset,
      long length,
      byte[] output,
      LoadOptions.Listener listener);

  static native int contextSize(long model);

  static native int tokenLimit(long model);

  static native int threads(long model);

  static native byte[] kernels(long model);

  static native byte[] device(long model);

  static native int gpuLayers(long model);

  static native int minGpuTokens(long model);

  static native Gpu gpu(long model);

  static native Gpu[] gpus(LoadOptions options);

  static native boolean readsPictures(long model);

  static native float[] defaultScales(long model);

  static native long[] cacheStats(long model);

  static native long releaseMemory(long model);

  static native int[] encode(long model, byte[] text);

  static native byte[] decode(long model, int[] tokens);

  static native int countTokens(long model, Object prompt);

  static native int[] fit(long model, Chat.Snapshot chat, int room);

  static native void freeModel(long model);

  static native int[] pictureSize(Picture picture);

  static native long newSession(long model);

  static native long fork(long session);

  static native void start(long session, Object prompt, GenerateOptions options);

  static native Piece next(long session);

  static native void cancel(long session);

  static native void resetCancel(long session);

  static native int[] tokens(long session);

  static native float[] adapterScales(long session);

  static native void setAdapterScales(long session, float[] scales);

  static native void save(long session, byte[] path, byte[] notes);

  static native int restore(long session, byte[] path);

  static native void freeSession(long session);

  static native SavedSession openSaved(byte[] path);

  static native Embeddings embed(long embedder, long flag, byte[][] texts, EmbedOptions options);

  static native Ranking rank(long reranker, long flag, byte[] query, byte[][] texts, boolean cut);

  static native int dimensions(long embedder);

  static native byte[][] prompts(long embedder);

  static native int encoderTokenLimit(long encoder);

  static native byte[] encoderDevice(long encoder);

  static native long releaseEncoderMemory(long encoder);

  static native void freeEncoder(long encoder);

  static native long newFlag();

  static native void raiseFlag(long flag);

  static native void freeFlag(long flag);

  /** Loads a model with no Model around it, for tests. */
  static long open(byte[] path, LoadOptions options) {
    return openPath(ModelKind.GENERATOR.ordinal(), path, options);
  }

  /** Makes the exception that Rust throws. */
  static RuntimeException failure(String kind, byte[] message) {
    if (kind.equals("CANCELLED")) {
      return new CancellationException(text(message));
    }
    String words = text(message);
    // An app chooses among libraries, and not among Cargo's features.
    if (kind.equals("UNSUPPORTED") && words.contains("this build has no `")) {
      words += ": use siskin-full.aar in place of siskin.aar";
    }
    return new SiskinException(SiskinException.Kind.valueOf(kind), words, null);
  }

  static byte[] bytes(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }

  static byte[][] allBytes(List<String> texts) {
    byte[][] all = new byte[texts.size()][];
    int index = 0;
    for (String text : texts) {
      all[index++] = bytes(text);
    }
    return all;
  }

  static String text(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_8);
  }

  static String textOrNull(byte[] bytes) {
    return bytes == null ? null : text(bytes);
  }

  static byte[][] append(byte[][] texts, String text) {
    byte[][] longer = Arrays.copyOf(texts, texts.length + 1);
    longer[texts.length] = bytes(text);
    return longer;
  }

  static float[] append(float[] values, float value) {
    float[] longer = Arrays.copyOf(values, values.length + 1);
    longer[values.length] = value;
    return longer;
  }

  static <T> List<T> list(T[] items) {
    return Collections.unmodifiableList(Arrays.asList(items));
  }

  static int atLeast(int least, int value, String name) {
    return (int) atLeast((long) least, value, name);
  }

  static long atLeast(long least, long value, String name) {
    if (value < least) {
      throw new IllegalArgumentException(name + " must be at least " + least + ", not " + value);
    }
    return value;
  }
}
