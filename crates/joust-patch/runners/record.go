package PACKAGE

// Each test records its own result in a file. `go test -json` would read results from the output,
// where the code under test can write.

import (
	joustos "os"
	joustdebug "runtime/debug"
	joustsync "sync"
	jousttesting "testing"
)

var (
	joustReport  = joustos.Getenv("JOUST_REPORTS") + "/results"
	joustStarted joustsync.Map
)

// joustRan begins every test. It calls the test again, and lets that second call through.
func joustRan(t *jousttesting.T, test func(*jousttesting.T)) (ran bool) {
	if _, started := joustStarted.LoadOrStore(t, t); started {
		return false
	}
	returned := false
	t.Cleanup(func() {
		outcome := "failed"
		if t.Skipped() && !t.Failed() {
			outcome = "skipped"
		} else if returned && !t.Failed() {
			outcome = "passed"
		}
		file, err := joustos.OpenFile(joustReport, joustos.O_WRONLY|joustos.O_CREATE|joustos.O_APPEND, 0644)
		if err == nil {
			file.WriteString(outcome + " " + t.Name() + " " + FOLDER + "\n")
			file.Close()
		}
	})
	// A panic would end the program, and leave the later tests with no result.
	defer func() {
		if cause := recover(); cause != nil {
			t.Errorf("panic: %v\n%s", cause, joustdebug.Stack())
		}
		ran = true
	}()
	test(t)
	returned = true
	return
}
