package siskin.llm;

/** How a KV cache stores its keys, or its values. Later versions may add types. */
public enum CacheType {
  /** 16-bit floats, which is the default. */
  F16,
  /** About 8 bits, which moves the logits very little. */
  Q8_0,
  /** About 4 bits, which moves them more. */
  Q4_0
}
