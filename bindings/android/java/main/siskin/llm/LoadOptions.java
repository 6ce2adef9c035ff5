package siskin.llm;

import java.io.File;
import java.util.Objects;

/**
 * Settings to load a {@link Model}, an {@link Embedder} or a {@link Reranker} with. Those for
 * generating, such as the KV cache's and the chat template, apply only to a model.
 */
public final class LoadOptions {
  /** Hears how loading goes, on the thread that opens the model. */
  public interface Listener {
    /**
     * Hears how many bytes have been loaded, of how many. If it returns false, the load ends with a
     * {@link java.util.concurrent.CancellationException}.
     */
    boolean onProgress(long done, long total);
  }

  // Rust reads these by name. Null is the default.
  private Integer threads;
  private Integer contextSize;
  private Integer batchSize;
  private byte[] kernels;
  private byte[] device;
  private Integer gpuLayers;
  private byte[] deviceCache;
  private byte[] chatTemplate;
  private byte[] packedCache;
  private Listener listener;
  private Handle sharesThreadsWith;
  private Long cacheMemory;
  private byte[][] cacheTypes;
  private Boolean sharePrefixes;
  private Long expertMemory;
  private Boolean expandCodebooks;
  private Boolean draftHead;
  private byte[][] adapters = {};
  private float[] adapterScales = {};
  private byte[] projector;
  private Integer pictureTokens;

  /** Makes settings that hold the defaults. */
  public LoadOptions() {}

  /** Sets the number of threads. The default is the fast cores that this process may use. */
  public LoadOptions threads(int threads) {
    this.threads = Native.atLeast(1, threads, "threads");
    return this;
  }

  /**
   * Sets the most tokens that a session may hold. The default is the trained length. Memory follows
   * the tokens in use, not this limit.
   */
  public LoadOptions contextSize(int tokens) {
    contextSize = Native.atLeast(1, tokens, "contextSize");
    return this;
  }

  /** Sets the most tokens that one pass reads. The default is 512. */
  public LoadOptions batchSize(int tokens) {
    batchSize = Native.atLeast(1, tokens, "batchSize");
    return this;
  }

  /**
   * Pins a tier of kernels, such as {@code neon}. The default is the fastest that the CPU has.
   */
  public LoadOptions kernels(String name) {
    kernels = Native.bytes(name);
    return this;
  }

  /**
   * Sets where to run: {@code cpu}, which is the default, {@code vulkan}, {@code vulkan:N}, or
   * {@code auto} for a GPU that has been measured as right and faster. If a GPU fails, the CPU
   * takes over. Set a {@link #deviceCache} too.
   */
  public LoadOptions device(String name) {
    device = Native.bytes(name);
    return this;
  }

  /**
   * Puts only the last so many layers on the GPU. The default, and any number above the model's, is
   * as many as fit.
   */
  public LoadOptions gpuLayers(int layers) {
    gpuLayers = Native.atLeast(0, layers, "gpuLayers");
    return this;
  }

  /**
   * Sets a folder for what is learnt of each GPU, so that a driver which has crashed the app is not
   * tried again. Without one, {@code auto} stays on the CPU.
   */
  public LoadOptions deviceCache(File folder) {
    deviceCache = Native.bytes(folder.getPath());
    return this;
  }

  /** Sets a Jinja template to use in place of the file's. */
  public LoadOptions chatTemplate(String source) {
    chatTemplate = Native.bytes(source);
    return this;
  }

  /**
   * Keeps the packed weights in a folder. Later loads map them from there and pack nothing, and
   * Android does not count them as the app's own memory. Trouble with the cache is only logged.
   */
  public LoadOptions packedCache(File folder) {
    packedCache = Native.bytes(folder.getPath());
    return this;
  }

  /** Reports on loading, and lets it be cancelled. */
  public LoadOptions onProgress(Listener listener) {
    this.listener = Objects.requireNonNull(listener);
    return this;
  }

  /**
   * Runs on another model's threads, as a {@link Draft#model} should. That model then decides the
   * device, the threads and the kernels. It must be open until this one has loaded.
   */
  public LoadOptions shareThreads(Model other) {
    sharesThreadsWith = other.handle;
    return this;
  }

  /**
   * Sets the most bytes that the KV caches of all sessions may take together. The default is three
   * quarters of the memory that the weights leave.
   *
   * <p>It may lower {@link Model#getTokenLimit}. If other sessions hold the memory, an answer fails
   * with {@link SiskinException.Kind#OUT_OF_MEMORY}.
   */
  public LoadOptions cacheMemory(long bytes) {
    cacheMemory = Native.atLeast(0L, bytes, "cacheMemory");
    return this;
  }

  /** Sets how the KV cache stores keys, and how it stores values. */
  public LoadOptions cacheTypes(CacheType keys, CacheType values) {
    cacheTypes = new byte[][] {Native.bytes(keys.name()), Native.bytes(values.name())};
    return this;
  }

  /**
   * Lets every session go on from the longest prefix that any other has read, even a closed one.
   * The prefixes take memory until they are evicted, or until {@link Model#releaseMemory}.
   */
  public LoadOptions sharePrefixes(boolean share) {
    sharePrefixes = share;
    return this;
  }

  /**
   * Leaves the experts of a mixture of experts in the file, and holds at most this many bytes of
   * them. By default, this happens only to a model that would not fit in memory.
   */
  public LoadOptions expertMemory(long bytes) {
    expertMemory = Native.atLeast(0L, bytes, "expertMemory");
    return this;
  }

  /**
   * Holds IQ1, IQ2 and IQ3 weights as 4-bit codes. They then take 4.3 to 4.6 bits each, and decode
   * is much faster. By default they stay as small as their file.
   */
  public LoadOptions expandCodebooks(boolean expand) {
    expandCodebooks = expand;
    return this;
  }

  /**
   * Also loads the model's own head for multi-token prediction, if its file has one, so that {@link
   * Draft#ngrams} guesses with it. It takes as much memory as a layer.
   */
  public LoadOptions draftHead(boolean load) {
    draftHead = load;
    return this;
  }

  /**
   * Adds a LoRA adapter in GGUF, with the scale that it has by default: at 1 it applies as it was
   * trained, and at 0 not at all. An adapter for another model fails the load.
   */
  public LoadOptions adapter(File file, float scale) {
    adapters = Native.append(adapters, file.getPath());
    adapterScales = Native.append(adapterScales, scale);
    return this;
  }

  /**
   * Lets the model read a {@link Picture}, with the vision tower in this {@code mmproj} file. Its
   * weights are read when the first picture needs them.
   */
  public LoadOptions projector(File file) {
    projector = Native.bytes(file.getPath());
    return this;
  }

  /** Sets the most tokens that a picture may take. Fewer are faster, and show less detail. */
  public LoadOptions pictureTokens(int tokens) {
    pictureTokens = Native.atLeast(1, tokens, "pictureTokens");
    return this;
  }
}
