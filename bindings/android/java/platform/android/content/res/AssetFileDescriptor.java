package android.content.res;

import android.os.ParcelFileDescriptor;
import java.io.Closeable;
import java.io.IOException;

/** Stands in for Android's class, to compile against and to test with. It is not shipped. */
public class AssetFileDescriptor implements Closeable {
  /** The length of a part that runs to the end of its file. */
  public static final long UNKNOWN_LENGTH = -1;

  private final ParcelFileDescriptor file;
  private final long offset;
  private final long length;

  /** Names a part of a file. */
  public AssetFileDescriptor(ParcelFileDescriptor file, long offset, long length) {
    this.file = file;
    this.offset = offset;
    this.length = length;
  }

  public ParcelFileDescriptor getParcelFileDescriptor() {
    return file;
  }

  public long getStartOffset() {
    return offset;
  }

  public long getDeclaredLength() {
    return length;
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
