package siskin.sample;

import android.app.Activity;
import android.content.ActivityNotFoundException;
import android.content.Intent;
import android.os.Build;
import android.os.Bundle;
import android.os.Handler;
import android.os.Looper;
import android.widget.ArrayAdapter;
import android.widget.EditText;
import android.widget.ListView;
import android.widget.TextView;
import android.widget.Toast;
import java.io.File;
import siskin.sample.Conversation.Phase;

/** Shows the conversation. It keeps nothing of its own, so Android may make it anew at any time. */
public final class ChatActivity extends Activity {
  private static final int PICK_MODEL = 1;

  private final Handler mainThread = new Handler(Looper.getMainLooper());
  private final Runnable show = this::show;
  private Conversation conversation;
  private ArrayAdapter<String> messages;

  @Override
  protected void onCreate(Bundle state) {
    super.onCreate(state);
    conversation = ((SampleApplication) getApplication()).conversation();
    setContentView(R.layout.chat);
    messages = new ArrayAdapter<>(this, android.R.layout.simple_list_item_1);
    ((ListView) findViewById(R.id.messages)).setAdapter(messages);
    findViewById(R.id.pick).setOnClickListener(view -> pick());
    findViewById(R.id.clear).setOnClickListener(view -> conversation.clear());
    findViewById(R.id.report).setOnClickListener(view -> measure());
    findViewById(R.id.send).setOnClickListener(view -> send());
    findViewById(R.id.stop).setOnClickListener(view -> conversation.stop());
  }

  @Override
  protected void onStart() {
    super.onStart();
    conversation.observe(
        () -> {
          mainThread.removeCallbacks(show);
          mainThread.post(show);
        });
    show();
  }

  @Override
  protected void onStop() {
    super.onStop();
    conversation.observe(null);
    mainThread.removeCallbacks(show);
    // From now on, Android may kill the process without a word.
    if (!isChangingConfigurations()) {
      conversation.save();
    }
  }

  @Override
  protected void onActivityResult(int request, int result, Intent data) {
    super.onActivityResult(request, result, data);
    if (request != PICK_MODEL || result != RESULT_OK) {
      return;
    }
    try {
      getContentResolver()
          .takePersistableUriPermission(data.getData(), Intent.FLAG_GRANT_READ_URI_PERMISSION);
    } catch (SecurityException refused) {
      Toast.makeText(this, R.string.no_lasting_access, Toast.LENGTH_LONG).show();
    }
    conversation.load(data.getDataString());
  }

  private void pick() {
    // GGUF has no media type.
    Intent intent = new Intent(Intent.ACTION_OPEN_DOCUMENT).setType("*/*");
    try {
      startActivityForResult(intent.addCategory(Intent.CATEGORY_OPENABLE), PICK_MODEL);
    } catch (ActivityNotFoundException missing) {
      Toast.makeText(this, R.string.no_picker, Toast.LENGTH_LONG).show();
    }
  }

  private void send() {
    EditText input = (EditText) findViewById(R.id.question);
    String question = input.getText().toString();
    if (!question.trim().isEmpty() && conversation.ask(question)) {
      input.setText("");
    }
  }

  private void measure() {
    File program = new File(getApplicationInfo().nativeLibraryDir, "libllm_cli.so");
    conversation.measure(program, getCacheDir());
  }

  private void show() {
    messages.setNotifyOnChange(false);
    messages.clear();
    for (Turn turn : conversation.turns()) {
      messages.add(getString(R.string.you, turn.question));
      messages.add(turn.answer);
    }
    messages.notifyDataSetChanged();

    boolean isBusy = conversation.isBusy();
    for (int id : new int[] {R.id.pick, R.id.clear, R.id.report}) {
      findViewById(id).setEnabled(!isBusy);
    }
    findViewById(R.id.send).setEnabled(conversation.phase() == Phase.READY);
    findViewById(R.id.stop).setEnabled(isBusy);
    TextView status = (TextView) findViewById(R.id.status);
    String error = conversation.error();
    status.setText(error != null ? error : describe(conversation.phase()));
    status.setKeepScreenOn(isBusy);

    String report = conversation.takeReport();
    if (report != null) {
      share(report);
    }
  }

  private String describe(Phase phase) {
    switch (phase) {
      case LOADING:
        return getString(R.string.loading, conversation.percentLoaded());
      case READY:
        return getString(R.string.ready, conversation.cachedTokens());
      case ANSWERING:
        return getString(R.string.answering);
      case MEASURING:
        return getString(R.string.measuring);
      default:
        return getString(R.string.no_model);
    }
  }

  private void share(String report) {
    Intent intent = new Intent(Intent.ACTION_SEND).setType("text/plain");
    intent.putExtra(Intent.EXTRA_SUBJECT, getString(R.string.report_subject, Build.MODEL));
    startActivity(Intent.createChooser(intent.putExtra(Intent.EXTRA_TEXT, report), null));
  }
}
