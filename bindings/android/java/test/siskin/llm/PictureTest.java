package siskin.llm;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static siskin.llm.Support.assertFails;
import static siskin.llm.Support.beside;
import static siskin.llm.Support.greedy;
import static siskin.llm.Support.recorded;

import android.graphics.Bitmap;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.After;
import org.junit.Test;
import siskin.llm.SiskinException.Kind;

/** Pictures in messages. */
public class PictureTest {
  private static final int WIDTH = 70;
  private static final int HEIGHT = 45;
  private static final File VISION = beside("vision.gguf");

  private final LoadOptions options = new LoadOptions().projector(beside("mmproj.gguf"));
  private final Model model = Model.open(VISION, options);

  @After
  public void close() {
    model.close();
  }

  private static byte[] read(String name) throws IOException {
    return Files.readAllBytes(beside(name).toPath());
  }

  private double[] logprobs(Picture picture) {
    Chat chat = new Chat().user("ab", picture);
    Answer answer = model.newSession().generate(chat, greedy(1).logprobs(8));
    List<Logprob> best = answer.getLogprobs().get(0).getAlternatives();
    return best.stream().mapToDouble(Logprob::getValue).toArray();
  }

  private void assertRecorded(Picture picture) throws IOException {
    assertEquals(WIDTH, picture.getWidth());
    assertEquals(HEIGHT, picture.getHeight());
    assertArrayEquals(recorded("vision.txt"), logprobs(picture), 0.02);
  }

  @Test
  public void filesAndPixelsGiveTheAnswerOfTransformers() throws IOException {
    assertTrue(model.readsPictures());
    assertRecorded(Picture.fromBytes(read("picture.png")));
    byte[] rgb = read("picture.rgb");
    byte[] rgba = new byte[4 * WIDTH * HEIGHT];
    for (int index = 0; index < rgba.length; index++) {
      rgba[index] = index % 4 == 3 ? -1 : rgb[index - index / 4];
    }
    assertRecorded(Picture.fromRgba(WIDTH, HEIGHT, rgba));
    Picture copy = Picture.fromRgb(WIDTH, HEIGHT, rgb);
    Arrays.fill(rgb, (byte) 0);
    assertRecorded(copy);
    double black = logprobs(Picture.fromRgb(WIDTH, HEIGHT, rgb))[0];
    assertNotEquals("the comparison would see another picture", logprobs(copy)[0], black, 0.02);
  }

  @Test
  public void bitmapsGiveTheAnswerOfTransformers() throws IOException {
    byte[] rgb = read("picture.rgb");
    int[] colors = new int[WIDTH * HEIGHT];
    Arrays.fill(colors, 0xFF);
    for (int index = 0; index < rgb.length; index++) {
      colors[index / 3] = colors[index / 3] << 8 | rgb[index] & 0xFF;
    }
    for (Bitmap.Config config : Bitmap.Config.values()) {
      assertRecorded(Picture.fromBitmap(new Bitmap(colors, WIDTH, config)));
    }

    Arrays.fill(rgb, (byte) 0xFF);
    Bitmap clear = new Bitmap(new int[colors.length], WIDTH, Bitmap.Config.ARGB_8888);
    double[] white = logprobs(Picture.fromRgb(WIDTH, HEIGHT, rgb));
    assertArrayEquals(white, logprobs(Picture.fromBitmap(clear)), 0);
  }

  @Test
  public void picturesAreCountedLimitedAndReused() throws IOException {
    Picture picture = Picture.fromBytes(read("picture.png"));
    Chat chat = new Chat().user("ab", picture);
    int tokens = model.countTokens(chat);
    int each = tokens - model.countTokens(new Chat().user("ab"));
    assertEquals(tokens + each, model.countTokens(new Chat().user("ab", picture, picture)));
    try (Model coarse = Model.open(VISION, options.pictureTokens(2))) {
      assertTrue(coarse.countTokens(chat) < tokens);
    }

    Session session = model.newSession();
    assertTrue(session.prefill(new Chat().user("", picture)));
    assertTrue(session.generate(chat, greedy(1)).getCachedTokens() >= each);
  }

  @Test
  public void badPicturesAreRefused() throws IOException {
    assertFails(Kind.INVALID_INPUT, "12 bytes", () -> Picture.fromRgb(2, 2, new byte[11]));
    assertThrows(IllegalArgumentException.class, () -> Picture.fromRgba(-1, 2, new byte[8]));
    assertThrows(SiskinException.class, () -> Picture.fromBytes(new byte[100]));

    Chat damaged = new Chat().user("ab", Picture.fromBytes(Arrays.copyOf(read("picture.png"), 99)));
    Answer answer = model.newSession().generate(damaged);
    assertFails(Kind.INVALID_INPUT, "picture 1", answer::getText);
    try (Model blind = Model.open(VISION)) {
      assertFalse(blind.readsPictures());
      assertFails(Kind.UNSUPPORTED, "projector", () -> blind.countTokens(damaged));
    }
  }

  /** The tests' library has every feature, so the messages come from the sources. */
  @Test
  public void missingFeatureNamesTheFullLibrary() throws IOException {
    for (String file : new String[] {"vision/no_codec.rs", "tokenizer/no_pipeline.rs"}) {
      String source = Native.text(Files.readAllBytes(Paths.get("llm/src", file)));
      Matcher message = Pattern.compile("\"(.*feature.*)\"").matcher(source);
      assertTrue(message.find());
      RuntimeException failure = Native.failure("UNSUPPORTED", Native.bytes(message.group(1)));
      assertTrue(failure.getMessage(), failure.getMessage().contains("use siskin-full.aar"));
    }
  }
}
