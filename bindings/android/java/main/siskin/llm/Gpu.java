package siskin.llm;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/** A device that Vulkan offers. */
public final class Gpu {
  private final String device;
  private final String name;
  private final String driver;
  private final long memoryBytes;
  private final boolean software;
  private final boolean sharesMemory;
  private final List<String> features = new ArrayList<>();

  /** Rust calls this. */
  private Gpu(byte[][] texts, long memoryBytes, boolean software, boolean sharesMemory) {
    device = Native.text(texts[0]);
    name = Native.text(texts[1]);
    driver = Native.text(texts[2]);
    for (int index = 3; index < texts.length; index++) {
      features.add(Native.text(texts[index]));
    }
    this.memoryBytes = memoryBytes;
    this.software = software;
    this.sharesMemory = sharesMemory;
  }

  /**
   * Lists the GPUs, best first. There are none without Vulkan. Of the options, only the device
   * cache matters: if it shows that listing them has crashed before, this throws.
   */
  public static List<Gpu> list(LoadOptions options) {
    return Native.list(Native.gpus(Objects.requireNonNull(options)));
  }

  /**
   * Returns what {@link LoadOptions#device} calls it, such as {@code vulkan:0}.
   */
  public String getDevice() {
    return device;
  }

  /** Returns its maker's name for it. */
  public String getName() {
    return name;
  }

  /** Returns the name and version of its driver. */
  public String getDriver() {
    return driver;
  }

  /** Returns how much memory a model may use on it. */
  public long getMemoryBytes() {
    return memoryBytes;
  }

  /** Returns whether it is a program that imitates a GPU on the CPU. */
  public boolean isSoftware() {
    return software;
  }

  /** Returns whether it and the CPU use the same memory, as on a phone. */
  public boolean sharesMemory() {
    return sharesMemory;
  }

  /** Returns the optional features that it has and that some kernel uses. */
  public List<String> getFeatures() {
    return Collections.unmodifiableList(features);
  }
}
