package android.content.res;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.Map;

/** Stands in for Android's class, to compile against and to test with. It is not shipped. */
public final class AssetManager {
  private final Map<String, AssetFileDescriptor> assets;

  /** Holds a test's assets. Android has no such constructor. */
  public AssetManager(Map<String, AssetFileDescriptor> assets) {
    this.assets = assets;
  }

  /** Opens an asset that is stored uncompressed. */
  public AssetFileDescriptor openFd(String name) throws IOException {
    if (!assets.containsKey(name)) {
      throw new FileNotFoundException(name);
    }
    return assets.get(name);
  }
}
