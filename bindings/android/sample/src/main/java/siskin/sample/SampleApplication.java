package siskin.sample;

import android.app.Application;
import android.content.res.AssetFileDescriptor;
import android.net.Uri;
import java.io.File;
import java.io.IOException;
import java.util.concurrent.Executors;
import siskin.llm.GenerateOptions;
import siskin.llm.LoadOptions;
import siskin.llm.Model;

/** Holds the conversation, which so outlives any activity. */
public final class SampleApplication extends Application {
  private Conversation conversation;

  @Override
  public void onCreate() {
    super.onCreate();
    conversation =
        new Conversation(
            getNoBackupFilesDir(),
            Executors.newSingleThreadExecutor(),
            this::open,
            new GenerateOptions());
  }

  @Override
  public void onTrimMemory(int level) {
    super.onTrimMemory(level);
    conversation.trimMemory();
  }

  Conversation conversation() {
    return conversation;
  }

  private Model open(String address, LoadOptions.Listener progress) throws IOException {
    LoadOptions options =
        new LoadOptions()
            .contextSize(4096)
            .packedCache(new File(getCacheDir(), "siskin"))
            .onProgress(progress);
    Uri uri = Uri.parse(address);
    try (AssetFileDescriptor file = getContentResolver().openAssetFileDescriptor(uri, "r")) {
      if (file == null) {
        throw new IOException("the app that offers the model has crashed");
      }
      return Model.open(file, options);
    } catch (SecurityException | IllegalArgumentException cause) {
      // Providers throw these for a file that has been moved or deleted.
      throw new IOException("the model can no longer be read: pick it again", cause);
    }
  }
}
