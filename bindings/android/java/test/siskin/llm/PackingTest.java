package siskin.llm;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static siskin.llm.Support.MODEL;
import static siskin.llm.Support.answer;
import static siskin.llm.Support.assertFails;
import static siskin.llm.Support.greedy;

import android.os.ParcelFileDescriptor;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.concurrent.CancellationException;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import siskin.llm.SiskinException.Kind;

/** Packed models. */
public class PackingTest {
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Test
  public void packedModelAnswersAndGivesItsFileBack() throws IOException {
    File packed = new File(folder.getRoot(), "packed");
    try (ParcelFileDescriptor picked = new ParcelFileDescriptor(MODEL)) {
      PackedModel.pack(picked, packed, (done, total) -> true);
    }
    try (Model usual = Model.open(MODEL);
        Model model = Model.open(packed)) {
      assertEquals(answer(usual, greedy(8)), answer(model, greedy(8)));
    }
    File again = new File(folder.getRoot(), "again");
    PackedModel.unpack(packed, again, (done, total) -> true);
    assertArrayEquals(Files.readAllBytes(MODEL.toPath()), Files.readAllBytes(again.toPath()));
  }

  @Test
  public void failureLeavesNoFile() {
    File output = new File(folder.getRoot(), "output");
    assertThrows(
        CancellationException.class,
        () -> PackedModel.pack(MODEL, output, (done, total) -> done < total));
    assertFails(
        Kind.INVALID_INPUT,
        "not a packed model",
        () -> PackedModel.unpack(MODEL, output, (done, total) -> true));
    assertArrayEquals(new String[0], folder.getRoot().list());
  }
}
