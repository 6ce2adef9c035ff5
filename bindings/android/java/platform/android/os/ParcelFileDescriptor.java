package android.os;

import java.io.Closeable;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.reflect.Field;

/** Stands in for Android's class, to compile against and to test with. It is not shipped. */
public class ParcelFileDescriptor implements Closeable {
  private final RandomAccessFile file;

  /** Opens a file for a test. Android has no such constructor. */
  public ParcelFileDescriptor(File path) throws FileNotFoundException {
    file = new RandomAccessFile(path, "r");
  }

  /** Returns the descriptor's number, which is -1 once it is closed. */
  public int getFd() {
    try {
      Field number = FileDescriptor.class.getDeclaredField("fd");
      number.setAccessible(true);
      return number.getInt(file.getFD());
    } catch (IOException | ReflectiveOperationException cause) {
      throw new IllegalStateException(cause);
    }
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
