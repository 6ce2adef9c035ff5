<?xml version="1.0" encoding="utf-8"?>
<resources>
    <string name="app_name">Siskin</string>
    <string name="pick">Model</string>
    <string name="clear">New chat</string>
    <string name="report">Report</string>
    <string name="send">Send</string>
    <string name="stop">Stop</string>
    <string name="question">Message</string>
    <string name="no_model">Pick a GGUF file</string>
    <string name="loading">Loading: %1$d%%</string>
    <string name="ready">Ready. Tokens reused from the cache: %1$d</string>
    <string name="answering">Answering…</string>
    <string name="measuring">Measuring this device…</string>
    <string name="you">You: %1$s</string>
    <string name="report_subject">Siskin on %1$s</string>
    <string name="no_picker">This device has no file picker</string>
    <string name="no_lasting_access">This file must be picked again after a restart</string>
</resources>
