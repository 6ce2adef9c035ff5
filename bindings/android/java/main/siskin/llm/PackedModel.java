package siskin.llm;

import android.content.res.AssetFileDescriptor;
import android.os.ParcelFileDescriptor;
import java.io.File;
import java.util.Objects;

/**
 * Makes packed models. One takes the place of both a GGUF file and its {@link
 * LoadOptions#packedCache}, at about the size of either, and opens wherever a GGUF file does.
 *
 * <p>An output appears whole or not at all. The listener hears the progress on the calling thread,
 * and cancels by returning false.
 */
public final class PackedModel {
  private PackedModel() {}

  /** Packs a GGUF file. The result has been checked to give it back, so it may then be deleted. */
  public static void pack(File gguf, File output, LoadOptions.Listener listener) {
    write(true, gguf, output, listener);
  }

  /** Packs an open GGUF file, such as one that the user picked. */
  public static void pack(ParcelFileDescriptor gguf, File output, LoadOptions.Listener listener) {
    pack(new AssetFileDescriptor(gguf, 0, AssetFileDescriptor.UNKNOWN_LENGTH), output, listener);
  }

  /** Packs the GGUF file that is a part of an open file. */
  public static void pack(AssetFileDescriptor gguf, File output, LoadOptions.Listener listener) {
    write(true, gguf, output, listener);
  }

  /** Writes the GGUF file that a packed model was made from, byte for byte. */
  public static void unpack(File packed, File output, LoadOptions.Listener listener) {
    write(false, packed, output, listener);
  }

  /** Unpacks the model that is a part of an open file, such as an asset. */
  public static void unpack(
      AssetFileDescriptor packed, File output, LoadOptions.Listener listener) {
    write(false, packed, output, listener);
  }

  private static void write(boolean packs, File input, File output, LoadOptions.Listener listener) {
    Objects.requireNonNull(listener);
    Native.packPath(packs, Native.bytes(input.getPath()), Native.bytes(output.getPath()), listener);
  }

  private static void write(
      boolean packs, AssetFileDescriptor input, File output, LoadOptions.Listener listener) {
    Native.packDescriptor(
        packs,
        input,
        input.getParcelFileDescriptor().getFd(),
        input.getStartOffset(),
        input.getDeclaredLength(),
        Native.bytes(output.getPath()),
        Objects.requireNonNull(listener));
  }
}
