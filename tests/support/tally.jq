# Reads Meson's log of suites that print TAP. Shows each failure, then "N passed, N failed".

def lines: (. // "") | split("\n") | map(select(. != ""));
def is_result: test("^(not )?ok\\b");

# A test that is skipped, or excused as a "to do", has not passed.
def is_pass: test("^ok\\b") and (test("#\\s*(skip|todo)\\b"; "i") | not);

# What is wrong with a suite as a whole, beyond its failed tests.
def mishap($output; $ran; $failed):
  ([$output[] | capture("^1\\.\\.(?<count>[0-9]+)").count | tonumber] | first) as $planned
  | if .result == "TIMEOUT" then "timed out after \(.duration | round) s"
    elif $planned != $ran then "stopped early, with exit status \(.returncode)"
    elif $ran == 0 then "ran no tests"
    elif $failed == 0 and (.returncode != 0 or .result != "OK")
    then "ended as \(.result), with exit status \(.returncode)"
    else empty
    end;

def judge:
  (.stdout | lines) as $output
  | ($output | map(select(is_result)) | length) as $ran
  | ($output | map(select(is_pass)) | length) as $passed
  | [mishap($output; $ran; $ran - $passed)] as $mishap
  | {
      name,
      passed: $passed,
      failed: ($ran - $passed + ($mishap | length)),
      details: (
        $mishap
        + ($output | map(select((is_pass or test("^1\\.\\.")) | not)) | .[:120])
        + (.stderr | lines | .[-60:])
      )
    };

map(judge)
| (.[] | select(.failed > 0) | "FAILED \(.name)", "    \(.details[])", ""),
  "\(map(.passed) | add) passed, \(map(.failed) | add) failed"
