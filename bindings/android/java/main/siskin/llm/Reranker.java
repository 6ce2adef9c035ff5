package siskin.llm;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import android.os.ParcelFileDescriptor;
import java.io.File;
import java.util.List;

/**
 * A model that reads a query and a document together, and says how well the document answers it.
 * Any threads may share it.
 *
 * <p>Most such models need the full library, for their tokenizers. Its memory is outside the Java
 * heap, and only {@link #close} gives it back.
 */
public final class Reranker implements AutoCloseable {
  private final Handle handle;
  private final Cancel closing = new Cancel();

  private Reranker(long address) {
    handle = new Handle("reranker", address, Native::freeEncoder);
  }

  /** Loads a GGUF file, or any shard of a split one. */
  public static Reranker open(File file) {
    return open(file, new LoadOptions());
  }

  /** Loads a GGUF file, or any shard of a split one, with these settings. */
  public static Reranker open(File file, LoadOptions options) {
    return new Reranker(ModelKind.RERANKER.open(file, options));
  }

  /** Loads an open file, such as one that the user picked. The caller may then close it. */
  public static Reranker open(ParcelFileDescriptor file) {
    return open(file, new LoadOptions());
  }

  /** Loads an open file with these settings. The caller may then close it. */
  public static Reranker open(ParcelFileDescriptor file, LoadOptions options) {
    return new Reranker(ModelKind.RERANKER.open(file, options));
  }

  /** Loads a part of an open file. The caller may then close it. */
  public static Reranker open(AssetFileDescriptor part) {
    return open(part, new LoadOptions());
  }

  /** Loads a part of an open file with these settings. The caller may then close it. */
  public static Reranker open(AssetFileDescriptor part, LoadOptions options) {
    return new Reranker(ModelKind.RERANKER.open(part, options));
  }

  /** Loads an asset straight from the APK, in which it must be stored uncompressed. */
  public static Reranker open(AssetManager assets, String name) {
    return open(assets, name, new LoadOptions());
  }

  /** Loads an uncompressed asset with these settings. */
  public static Reranker open(AssetManager assets, String name, LoadOptions options) {
    return new Reranker(ModelKind.RERANKER.open(assets, name, options));
  }

  /** Scores each document against the query, which must not be empty. */
  public Ranking rank(String query, List<String> documents) {
    return rank(query, documents, new RankOptions());
  }

  /** Scores each document against the query, with these settings. */
  public Ranking rank(String query, List<String> documents, RankOptions options) {
    byte[] asked = Native.bytes(query);
    byte[][] texts = Native.allBytes(documents);
    return Cancel.during(
        closing,
        options.cancel,
        flag -> handle.use(ranker -> Native.rank(ranker, flag, asked, texts, options.truncate)));
  }

  /** Returns the most tokens that a query and a document may have, with their special tokens. */
  public int getTokenLimit() {
    return handle.use(Native::encoderTokenLimit);
  }

  /**
   * Returns where it runs now, as {@link Model#getDevice} does.
   */
  public String getDevice() {
    return Native.text(handle.use(Native::encoderDevice));
  }

  /**
   * Gives all idle memory back to the system, as {@link Model#releaseMemory} does.
   */
  public long releaseMemory() {
    return handle.use(Native::releaseEncoderMemory);
  }

  /** Cancels any calls and frees it. Any thread may call this, at any time and repeatedly. */
  @Override
  public void close() {
    closing.cancel();
    handle.close();
  }
}
