package siskin.llm;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import android.os.ParcelFileDescriptor;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * A language model: its weights, its tokenizer and its chat template. Any threads may share it.
 *
 * <p>Its memory is outside the Java heap, and only {@link #close} gives it back.
 */
public final class Model implements AutoCloseable {
  private final Handle handle;
  /**
   * The open sessions. Its lock keeps a new one from slipping past {@link #close}.
   */
  private final Set<Session> sessions = new HashSet<>();

  private Model(long address) {
    handle = new Handle("model", address, Native::freeModel);
  }

  /** Loads a GGUF file, or any shard of a split one. */
  public static Model open(File file) {
    return open(file, new LoadOptions());
  }

  /** Loads a GGUF file, or any shard of a split one, with these settings. */
  public static Model open(File file, LoadOptions options) {
    return new Model(Native.open(Native.bytes(file.getPath()), Objects.requireNonNull(options)));
  }

  /** Loads an open file, such as one that the user picked. The caller may then close it. */
  public static Model open(ParcelFileDescriptor file) {
    return open(file, new LoadOptions());
  }

  /** Loads an open file with these settings. The caller may then close it. */
  public static Model open(ParcelFileDescriptor file, LoadOptions options) {
    return open(new AssetFileDescriptor(file, 0, AssetFileDescriptor.UNKNOWN_LENGTH), options);
  }

  /** Loads a part of an open file. The caller may then close it. */
  public static Model open(AssetFileDescriptor part) {
    return open(part, new LoadOptions());
  }

  /** Loads a part of an open file with these settings. The caller may then close it. */
  public static Model open(AssetFileDescriptor part, LoadOptions options) {
    Objects.requireNonNull(options);
    int descriptor = part.getParcelFileDescriptor().getFd();
    return new Model(
        Native.openDescriptor(
            part, descriptor, part.getStartOffset(), part.getDeclaredLength(), options));
  }

  /** Loads an asset straight from the APK, in which it must be stored uncompressed. */
  public static Model open(AssetManager assets, String name) {
    return open(assets, name, new LoadOptions());
  }

  /** Loads an uncompressed asset with these settings. */
  public static Model open(AssetManager assets, String name, LoadOptions options) {
    try (AssetFileDescriptor asset = assets.openFd(name)) {
      return open(asset, options);
    } catch (IOException cause) {
      String advice = ": it must be in the APK, uncompressed (add its extension to noCompress)";
      throw new SiskinException(SiskinException.Kind.IO, "cannot open " + name + advice, cause);
    }
  }

  /** Starts an empty session. Its memory grows with the tokens that it reads. */
  public Session newSession() {
    synchronized (sessions) {
      Session session = new Session(this, handle.use(Native::newSession));
      sessions.add(session);
      return session;
    }
  }

  /** Returns the most tokens that a session may hold. */
  public int getContextSize() {
    return handle.use(Native::contextSize);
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

  /**
   * Gives all idle memory back to the system, as {@code onTrimMemory} asks. Sessions keep what they
   * hold. This waits for a running pass to end, so call it off the main thread.
   *
   * @return about how many bytes have gone
   */
  public long releaseMemory() {
    return handle.use(Native::releaseMemory);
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
    int before = chat.getSize();
    chat.replace(handle.use(model -> Native.fit(model, chat.snapshot(), room)));
    return before - chat.getSize();
  }

  /** Closes the model and its sessions. Any thread may call this, at any time and repeatedly. */
  @Override
  public void close() {
    List<Session> open;
    synchronized (sessions) {
      handle.close();
      open = new ArrayList<>(sessions);
    }
    for (Session session : open) {
      session.close();
    }
  }

  void forget(Session session) {
    synchronized (sessions) {
      sessions.remove(session);
    }
  }
}
