package siskin.sample;

import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutorService;
import siskin.llm.Answer;
import siskin.llm.Chat;
import siskin.llm.GenerateOptions;
import siskin.llm.LoadOptions;
import siskin.llm.Model;
import siskin.llm.Piece;
import siskin.llm.Session;
import siskin.llm.SiskinException;

/**
 * All that the app does, with nothing of Android's. It lives as long as the process, so a rotation
 * does not touch it, and it keeps two files, from which the next process goes on.
 *
 * <p>Any thread may call it. One task runs at a time: a method that returns false was refused.
 */
final class Conversation {
  enum Phase {
    NO_MODEL,
    LOADING,
    READY,
    ANSWERING,
    MEASURING
  }

  /** Opens the model at an address. */
  interface Opener {
    Model open(String address, LoadOptions.Listener progress) throws IOException;
  }

  private interface Task {
    void run() throws IOException, InterruptedException;
  }

  /** The tokens that are kept free for an answer, if the context is long enough. */
  private static final int ROOM = 512;

  private final File transcriptFile;
  /** The KV cache. It only saves time: without it, the model reads the transcript again. */
  private final File sessionFile;

  private final ExecutorService worker;
  private final Opener opener;
  private final GenerateOptions options;
  private volatile Runnable observer;

  // Only the worker changes these.
  private volatile Model model;
  private Session session;
  private boolean sessionChanged;

  // This object's lock guards the rest.
  private Transcript transcript = Transcript.EMPTY;
  private Phase phase = Phase.NO_MODEL;
  private int percentLoaded;
  private int cachedTokens;
  private String error;
  private String report;
  private boolean stopped;
  private Runnable canceller;

  /** Goes on from what the folder holds. The worker must have a single thread. */
  Conversation(File folder, ExecutorService worker, Opener opener, GenerateOptions options) {
    transcriptFile = new File(folder, "transcript.properties");
    sessionFile = new File(folder, "session");
    this.worker = worker;
    this.opener = opener;
    this.options = options;
    try {
      transcript = transcriptFile.exists() ? Transcript.read(transcriptFile) : Transcript.EMPTY;
    } catch (IOException | IllegalArgumentException cause) {
      error = "cannot read the last conversation: " + cause.getMessage();
    }
    if (transcript.model != null) {
      load(transcript.model);
    }
  }

  /** Sets what runs after each change, on any thread. Null is nothing. */
  void observe(Runnable observer) {
    this.observer = observer;
  }

  synchronized Phase phase() {
    return phase;
  }

  synchronized boolean isBusy() {
    return phase != Phase.NO_MODEL && phase != Phase.READY;
  }

  synchronized List<Turn> turns() {
    return transcript.turns;
  }

  synchronized int percentLoaded() {
    return percentLoaded;
  }

  /** Returns how many tokens the last answer did not have to read again. */
  synchronized int cachedTokens() {
    return cachedTokens;
  }

  /** Returns what has gone wrong since the last task began, or null. */
  synchronized String error() {
    return error;
  }

  /** Returns a finished report once, and otherwise null. */
  synchronized String takeReport() {
    String taken = report;
    report = null;
    return taken;
  }

  /** Loads a model, which takes over the conversation. It is remembered if it loads. */
  synchronized void load(String address) {
    if (isBusy()) {
      // A process that was killed behind the file picker is loading the old model by now.
      stop();
      inBackground(() -> load(address));
    } else {
      percentLoaded = 0;
      begin(Phase.LOADING, () -> replaceModel(address));
    }
  }

  synchronized boolean ask(String question) {
    if (phase != Phase.READY) {
      return false;
    }
    transcript = transcript.withQuestion(question);
    begin(Phase.ANSWERING, this::answer);
    return true;
  }

  /** Runs the doctor, while the model is idle. Its report can then be taken. */
  synchronized boolean measure(File program, File cache) {
    if (isBusy()) {
      return false;
    }
    begin(Phase.MEASURING, () -> runDoctor(program, cache));
    return true;
  }

  /** Forgets what has been said. */
  synchronized boolean clear() {
    if (isBusy()) {
      return false;
    }
    transcript = transcript.withoutTurns();
    writeTranscript();
    inBackground(this::forgetSession);
    changed();
    return true;
  }

  /** Ends the running task. An answer keeps what has been written. */
  synchronized void stop() {
    stopped = true;
    if (canceller != null) {
      canceller.run();
    }
  }

  /** Prepares for being killed: writes the text now, and the KV cache when the model is idle. */
  void save() {
    writeTranscript();
    inBackground(this::saveSession);
  }

  /** Gives idle memory back, once the running task has ended. */
  void trimMemory() {
    inBackground(
        () -> {
          if (model != null) {
            model.releaseMemory();
          }
        });
  }

  private void replaceModel(String address) throws IOException {
    // The old one goes first, since a phone seldom has room for two.
    if (model != null) {
      model.close();
      model = null;
    }
    sessionChanged = false;
    Model opened = opener.open(address, this::onProgress);
    session = opened.newSession();
    model = opened;

    boolean isSame;
    synchronized (this) {
      isSame = address.equals(transcript.model);
      transcript = transcript.withModel(address);
    }
    if (!isSame) {
      sessionFile.delete();
      writeTranscript();
    } else if (sessionFile.exists()) {
      try {
        session.restore(sessionFile);
      } catch (SiskinException cause) {
        // A save would not replace a file that it cannot recognise.
        sessionFile.delete();
        throw cause;
      }
    }
  }

  private synchronized boolean onProgress(long done, long total) {
    percentLoaded = (int) (100 * done / Math.max(1, total));
    changed();
    return !stopped;
  }

  private void answer() {
    Chat chat;
    synchronized (this) {
      chat = transcript.toChat();
    }
    writeTranscript();
    try {
      model.fit(chat, Math.min(ROOM, model.getContextSize() / 4));
      Answer answer = session.generate(chat, options);
      sessionChanged = true;
      cancelWith(answer::cancel);
      for (Piece piece : answer) {
        synchronized (this) {
          transcript = transcript.withPiece(piece.getText());
        }
        changed();
      }
      synchronized (this) {
        cachedTokens = answer.getCachedTokens();
      }
    } finally {
      writeTranscript();
    }
  }

  private void runDoctor(File program, File cache) throws IOException, InterruptedException {
    Doctor doctor = new Doctor(program, cache);
    cancelWith(doctor::cancel);
    String text = doctor.read();
    synchronized (this) {
      report = stopped ? null : text;
    }
  }

  private void saveSession() {
    if (sessionChanged) {
      session.save(sessionFile);
      sessionChanged = false;
    }
  }

  private void forgetSession() {
    sessionFile.delete();
    sessionChanged = false;
    if (model != null) {
      session.close();
      session = model.newSession();
    }
  }

  private synchronized void writeTranscript() {
    try {
      transcript.write(transcriptFile);
    } catch (IOException cause) {
      fail(cause);
    }
  }

  private synchronized void begin(Phase busy, Task task) {
    phase = busy;
    stopped = false;
    error = null;
    inBackground(task);
    inBackground(this::end);
    changed();
  }

  private synchronized void end() {
    phase = model == null ? Phase.NO_MODEL : Phase.READY;
    canceller = null;
    changed();
  }

  /** Says how to stop the running task, which may have been asked for already. */
  private synchronized void cancelWith(Runnable cancel) {
    canceller = cancel;
    if (stopped) {
      cancel.run();
    }
  }

  private void inBackground(Task task) {
    worker.execute(
        () -> {
          try {
            task.run();
          } catch (CancellationException expected) {
            // The user stopped a load.
          } catch (IOException | InterruptedException | SiskinException cause) {
            fail(cause);
          }
        });
  }

  private synchronized void fail(Exception cause) {
    error = cause.getMessage();
    changed();
  }

  private void changed() {
    Runnable current = observer;
    if (current != null) {
      current.run();
    }
  }
}
