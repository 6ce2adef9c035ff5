package siskin.llm;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import android.os.ParcelFileDescriptor;
import java.io.File;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A model that turns texts into vectors, which point the same way where the texts mean the same.
 * Any threads may share it.
 *
 * <p>Most such models need the full library, for their tokenizers. Its memory is outside the Java
 * heap, and only {@link #close} gives it back.
 */
public final class Embedder implements AutoCloseable {
  private final Handle handle;
  private final Cancel closing = new Cancel();

  private Embedder(long address) {
    handle = new Handle("embedder", address, Native::freeEncoder);
  }

  /** Loads a GGUF file, or any shard of a split one. */
  public static Embedder open(File file) {
    return open(file, new LoadOptions());
  }

  /** Loads a GGUF file, or any shard of a split one, with these settings. */
  public static Embedder open(File file, LoadOptions options) {
    return new Embedder(ModelKind.EMBEDDER.open(file, options));
  }

  /** Loads an open file, such as one that the user picked. The caller may then close it. */
  public static Embedder open(ParcelFileDescriptor file) {
    return open(file, new LoadOptions());
  }

  /** Loads an open file with these settings. The caller may then close it. */
  public static Embedder open(ParcelFileDescriptor file, LoadOptions options) {
    return new Embedder(ModelKind.EMBEDDER.open(file, options));
  }

  /** Loads a part of an open file. The caller may then close it. */
  public static Embedder open(AssetFileDescriptor part) {
    return open(part, new LoadOptions());
  }

  /** Loads a part of an open file with these settings. The caller may then close it. */
  public static Embedder open(AssetFileDescriptor part, LoadOptions options) {
    return new Embedder(ModelKind.EMBEDDER.open(part, options));
  }

  /** Loads an asset straight from the APK, in which it must be stored uncompressed. */
  public static Embedder open(AssetManager assets, String name) {
    return open(assets, name, new LoadOptions());
  }

  /** Loads an uncompressed asset with these settings. */
  public static Embedder open(AssetManager assets, String name, LoadOptions options) {
    return new Embedder(ModelKind.EMBEDDER.open(assets, name, options));
  }

  /** Returns a vector for each text. Many in one call are much faster than one in each. */
  public Embeddings embed(List<String> texts) {
    return embed(texts, new EmbedOptions());
  }

  /** Returns a vector for each text, with these settings. */
  public Embeddings embed(List<String> texts, EmbedOptions options) {
    byte[][] inputs = Native.allBytes(texts);
    return Cancel.during(
        closing,
        options.cancel,
        flag -> handle.use(embedder -> Native.embed(embedder, flag, inputs, options)));
  }

  /** Returns the length of a whole vector. */
  public int getDimensions() {
    return handle.use(Native::dimensions);
  }

  /** Returns the prompts that the model was trained with, by name, if its file has them. */
  public Map<String, String> getPrompts() {
    byte[][] texts = handle.use(Native::prompts);
    Map<String, String> prompts = new LinkedHashMap<>();
    for (int index = 0; index < texts.length; index += 2) {
      prompts.put(Native.text(texts[index]), Native.text(texts[index + 1]));
    }
    return prompts;
  }

  /** Returns the most tokens that a text may have, with its prompt and special tokens. */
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
