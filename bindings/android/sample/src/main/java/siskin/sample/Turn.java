package siskin.sample;

/** A question, and as much of its answer as has been written. */
final class Turn {
  final String question;
  final String answer;

  Turn(String question, String answer) {
    this.question = question;
    this.answer = answer;
  }
}
