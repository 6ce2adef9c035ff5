package siskin.sample;

import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Properties;
import siskin.llm.Chat;

/** The chosen model and what has been said. It never changes, so threads may share it. */
final class Transcript {
  static final Transcript EMPTY = new Transcript(null, Collections.emptyList());

  /** The model's address, or null before one has been chosen. */
  final String model;

  final List<Turn> turns;

  private Transcript(String model, List<Turn> turns) {
    this.model = model;
    this.turns = Collections.unmodifiableList(turns);
  }

  Transcript withModel(String address) {
    return new Transcript(address, turns);
  }

  Transcript withoutTurns() {
    return new Transcript(model, Collections.emptyList());
  }

  Transcript withQuestion(String question) {
    List<Turn> longer = new ArrayList<>(turns);
    longer.add(new Turn(question, ""));
    return new Transcript(model, longer);
  }

  /** Adds to the last answer. */
  Transcript withPiece(String text) {
    List<Turn> changed = new ArrayList<>(turns);
    Turn last = changed.remove(changed.size() - 1);
    changed.add(new Turn(last.question, last.answer + text));
    return new Transcript(model, changed);
  }

  /** Returns what the model reads. An earlier question that got no answer is left out. */
  Chat toChat() {
    Chat chat = new Chat();
    for (Turn turn : turns.subList(0, turns.size() - 1)) {
      if (!turn.answer.isEmpty()) {
        chat.user(turn.question).assistant(turn.answer);
      }
    }
    return chat.user(turns.get(turns.size() - 1).question);
  }

  static Transcript read(File file) throws IOException {
    Properties saved = new Properties();
    try (InputStream input = new FileInputStream(file)) {
      saved.load(input);
    }
    List<Turn> turns = new ArrayList<>();
    for (int i = 0; saved.containsKey("question." + i); i++) {
      String question = saved.getProperty("question." + i);
      turns.add(new Turn(question, saved.getProperty("answer." + i, "")));
    }
    return new Transcript(saved.getProperty("model"), turns);
  }

  /** Replaces the file in one step, so that a kill leaves the old one or the new. */
  void write(File file) throws IOException {
    Properties saved = new Properties();
    if (model != null) {
      saved.setProperty("model", model);
    }
    for (int i = 0; i < turns.size(); i++) {
      saved.setProperty("question." + i, turns.get(i).question);
      saved.setProperty("answer." + i, turns.get(i).answer);
    }
    File partial = new File(file + ".partial");
    try (FileOutputStream output = new FileOutputStream(partial)) {
      saved.store(output, null);
      output.getFD().sync();
    }
    if (!partial.renameTo(file)) {
      throw new IOException("cannot replace " + file);
    }
  }
}
