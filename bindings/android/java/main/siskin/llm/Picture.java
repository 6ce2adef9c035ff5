package siskin.llm;

import android.graphics.Bitmap;
import java.nio.ByteBuffer;

/**
 * A picture for a message, as plain data on the Java heap. Making one needs the full library.
 *
 * <p>Each prompt that holds it copies and hashes its bytes, so prefer a file, or a bitmap that has
 * been scaled down, to the pixels of a whole photo.
 */
public final class Picture {
  // Rust reads these by name.
  private final byte[] bytes;
  /** The bytes in a pixel, or null for a file. */
  private final Integer depth;

  private Integer width;
  private Integer height;

  private Picture(byte[] file) {
    bytes = file;
    depth = null;
    int[] size = Native.pictureSize(this);
    width = size[0];
    height = size[1];
  }

  private Picture(int width, int height, int depth, byte[] pixels) {
    bytes = pixels;
    this.depth = depth;
    this.width = Native.atLeast(1, width, "width");
    this.height = Native.atLeast(1, height, "height");
    Native.pictureSize(this);
  }

  /**
   * Copies a PNG, JPEG, WebP, GIF or BMP file. It is turned as its EXIF says, and what is
   * transparent lies over white. Only its header is checked now, so damage further in is an
   * answer's error.
   */
  public static Picture fromBytes(byte[] file) {
    return new Picture(file.clone());
  }

  /** Copies pixels of three bytes each, a line at a time from the top, with no gaps. */
  public static Picture fromRgb(int width, int height, byte[] pixels) {
    return new Picture(width, height, 3, pixels.clone());
  }

  /** Copies pixels with a fourth byte of alpha, by which the colours have not been multiplied. */
  public static Picture fromRgba(int width, int height, byte[] pixels) {
    return new Picture(width, height, 4, pixels.clone());
  }

  /** Copies a bitmap of any configuration. The caller may then recycle it. */
  public static Picture fromBitmap(Bitmap bitmap) {
    if (bitmap.getConfig() == Bitmap.Config.ARGB_8888) {
      return read(bitmap);
    }
    // A hardware bitmap's pixels cannot be read. Its configuration has no name before API 26.
    Bitmap copy = bitmap.copy(Bitmap.Config.ARGB_8888, false);
    if (copy == null) {
      String message = "Android could not copy the bitmap";
      throw new SiskinException(SiskinException.Kind.OUT_OF_MEMORY, message, null);
    }
    try {
      return read(copy);
    } finally {
      copy.recycle();
    }
  }

  /** Returns its width in pixels. */
  public int getWidth() {
    return width;
  }

  /** Returns its height in pixels. */
  public int getHeight() {
    return height;
  }

  private static Picture read(Bitmap bitmap) {
    int width = bitmap.getWidth();
    int height = bitmap.getHeight();
    ByteBuffer rgba = ByteBuffer.allocate(Math.multiplyExact(4 * width, height));
    int[] line = new int[width];
    for (int y = 0; y < height; y++) {
      // These colours are never premultiplied, unlike those of copyPixelsToBuffer.
      bitmap.getPixels(line, 0, width, 0, y, width, 1);
      for (int argb : line) {
        rgba.putInt(Integer.rotateLeft(argb, 8));
      }
    }
    return new Picture(width, height, 4, rgba.array());
  }
}
