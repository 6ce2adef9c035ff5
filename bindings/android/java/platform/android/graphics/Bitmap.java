package android.graphics;

/** Stands in for Android's class, to compile against and to test with. It is not shipped. */
public final class Bitmap {
  /** How the pixels are stored. Android has more. */
  public enum Config {
    ARGB_8888,
    HARDWARE
  }

  private final int[] colors;
  private final int width;
  private final Config config;
  private boolean recycled;

  /** Holds a test's ARGB colours, a line at a time. Android has no such constructor. */
  public Bitmap(int[] colors, int width, Config config) {
    this.colors = colors;
    this.width = width;
    this.config = config;
  }

  public int getWidth() {
    return width;
  }

  public int getHeight() {
    return colors.length / width;
  }

  public Config getConfig() {
    return config;
  }

  /** Copies a rectangle of colours. */
  public void getPixels(int[] pixels, int offset, int stride, int x, int y, int wide, int high) {
    if (recycled || config == Config.HARDWARE) {
      throw new IllegalStateException("the pixels cannot be read");
    }
    for (int line = 0; line < high; line++) {
      System.arraycopy(colors, (y + line) * width + x, pixels, offset + line * stride, wide);
    }
  }

  public Bitmap copy(Config config, boolean isMutable) {
    return new Bitmap(colors, width, config);
  }

  public void recycle() {
    recycled = true;
  }
}
