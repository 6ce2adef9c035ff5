package siskin.sample;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.util.Scanner;

/** One run of `llm-cli doctor --peak`, which tests and times the kernels on this device. */
final class Doctor {
  private final Process process;

  /** Starts the program, with a folder for what it learns of GPUs. */
  Doctor(File program, File cache) throws IOException {
    ProcessBuilder builder = new ProcessBuilder(program.getPath(), "doctor", "--peak");
    builder.environment().put("XDG_CACHE_HOME", cache.getPath());
    process = builder.redirectErrorStream(true).start();
  }

  /** Waits for the report. One that tells of a failure is the most worth sharing. */
  String read() throws IOException, InterruptedException {
    try (InputStream output = process.getInputStream()) {
      Scanner whole = new Scanner(output, "UTF-8").useDelimiter("\\A");
      String report = whole.hasNext() ? whole.next() : "";
      int status = process.waitFor();
      return status == 0 ? report : report + "\nllm-cli ended with status " + status + "\n";
    }
  }

  void cancel() {
    process.destroy();
  }
}
