package siskin.llm;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import android.os.ParcelFileDescriptor;
import java.io.File;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * A language model: its weights, its tokenizer and its chat template. Any threads may share it.
 *
 * <p>Its memory is outside the Java heap, and only {@link #close} gives it back.
 */
public final class Model implements AutoCloseable {
  final Handle handle;
  /**
   * The open sessions. Its lock keeps a new one from slipping past {@link #close}.
   */
  private final Set<Session> sessions = new HashSet<>();

  private boolean closed;

  private Model(long address) {
    handle = new Handle("model", address, Native::freeModel);
  }

  /** Loads a GGUF file, or any shard of a split one. */
  public static Model open(File file) {
    return open(file, new LoadOptions());
  }

  /** Loads a GGUF file, or any shard of a split one, with these settings. */
  public static Model open(File file, LoadOptions options) {
    return new Model(ModelKind.GENERATOR.open(file, options));
  }

  /** Loads an open file, such as one that the user picked. The caller may then close it. */
  public static Model open(ParcelFileDescriptor file) {
    return open(file, new LoadOptions());
  }

  /** Loads an open file with these settings. The caller may then close it. */
  public static Model open(ParcelFileDescriptor file, LoadOptions options) {
    return new Model(ModelKind.GENERATOR.open(file, options));
  }

  /** Loads a part of an open file. The caller may then close it. */
  public static Model open(AssetFileDescriptor part) {
    return open(part, new LoadOptions());
  }

  /** Loads a part of an open file with these settings. The caller may then close it. */
  public static Model open(AssetFileDescriptor part, LoadOptions options) {
    return new Model(ModelKind.GENERATOR.open(part, options));
  }

  /** Loads an asset straight from the APK, in which it must be stored uncompressed. */
  public static Model open(AssetManager assets, String name) {
    return open(assets, name, new LoadOptions());
  }

  /** Loads an uncompressed asset with these settings. */
  public static Model open(AssetManager assets, String name, LoadOptions options) {
    return new Model(ModelKind.GENERATOR.open(assets, name, options));
  }

  /** Starts an empty session. Its memory grows with the tokens that it reads. */
  public Session newSession() {
    return adopt(handle.use(Native::newSession));
  }

  /** Returns the most tokens that a session may hold. */
  public int getContextSize() {
    return handle.use(Native::contextSize);
  }

  /**
   * Returns the context size, or fewer tokens if so many would not fit {@link
   * LoadOptions#cacheMemory}.
   */
  public int getTokenLimit() {
    return handle.use(Native::tokenLimit);
  }

  /** Returns the number of threads that share a pass. */
  public int getThreads() {
    return handle.use(Native::threads);
  }

  /**
   * Returns the name of the tier of kernels in use, such as {@code dotprod}.
   */
  public String getKernels() {
    return Native.text(handle.use(Native::kernels));
  }

  /**
   * Returns where it runs now, such as {@code vulkan:0}. That becomes {@code cpu} if the GPU fails.
   */
  public String getDevice() {
    return Native.text(handle.use(Native::device));
  }

  /** Returns how many of its layers are on the GPU now. */
  public int getGpuLayers() {
    return handle.use(Native::gpuLayers);
  }

  /** Returns the GPU that it runs on now, or null. */
  public Gpu getGpu() {
    return handle.use(Native::gpu);
  }

  /**
   * Returns the fewest tokens for which a pass uses the GPU, or 0 without one. It is above 1 where
   * {@code auto} found the GPU faster only at reading prompts.
   */
  public int getMinGpuTokens() {
    return handle.use(Native::minGpuTokens);
  }

  /**
   * Returns whether it was loaded with a {@link LoadOptions#projector}.
   */
  public boolean readsPictures() {
    return handle.use(Native::readsPictures);
  }

  /** Returns the scale that each of its adapters was loaded with, in their order. */
  public float[] getAdapterScales() {
    return handle.use(Native::defaultScales);
  }

  /** Returns what the KV cache holds, and how it has fared. This does not wait for a pass. */
  public CacheStats getCacheStats() {
    return new CacheStats(handle.use(Native::cacheStats));
  }

  /**
   * Gives all idle memory back to the system, as {@code onTrimMemory} asks. Sessions keep what they
   * hold. This waits for a running pass to end, so call it off the main thread.
   *
   * @return about how many bytes have gone
   */
  public long releaseMemory() {
    return handle.use(Native::releaseMemory);
  }

  /** Returns a text's tokens, with no control token added or recognised. */
  public int[] encode(String text) {
    return handle.use(model -> Native.encode(model, Native.bytes(text)));
  }

  /** Returns the text of some tokens, without control tokens. */
  public String decode(int... tokens) {
    int[] copy = tokens.clone();
    return Native.text(handle.use(model -> Native.decode(model, copy)));
  }

  /** Returns how much of the context a text takes up. */
  public int countTokens(String text) {
    return handle.use(model -> Native.countTokens(model, Native.bytes(text)));
  }

  /** Returns how much of the context a conversation takes up. */
  public int countTokens(Chat chat) {
    return handle.use(model -> Native.countTokens(model, chat.snapshot()));
  }

  /**
   * Drops a conversation's oldest turns if it leaves fewer than {@code room} tokens of the context
   * for an answer. System messages and the user's last turn always stay. If even they do not fit,
   * this throws and drops nothing.
   *
   * @return the number of messages that were dropped
   */
  public int fit(Chat chat, int room) {
    Native.atLeast(0, room, "room");
    int[] dropped = handle.use(model -> Native.fit(model, chat.snapshot(), room));
    for (int index : dropped) {
      chat.remove(index);
    }
    return dropped.length;
  }

  /** Closes the model and its sessions. Any thread may call this, at any time and repeatedly. */
  @Override
  public void close() {
    List<Session> open;
    synchronized (sessions) {
      closed = true;
      handle.close();
      open = new ArrayList<>(sessions);
    }
    for (Session session : open) {
      session.close();
    }
  }

  /** Takes a new native session over, to close it with the model. */
  Session adopt(long address) {
    Session session = new Session(this, address);
    synchronized (sessions) {
      if (!closed) {
        sessions.add(session);
        return session;
      }
    }
    session.close();
    throw new IllegalStateException("the model is closed");
  }

  void forget(Session session) {
    synchronized (sessions) {
      sessions.remove(session);
    }
  }
}
