package swebench

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
)

func TestDates(t *testing.T) {
	const ten, midnight = "2021-03-05T10:00:00Z", "2021-03-05T00:00:00Z"
	for want, spellings := range map[string][]string{
		ten: {
			`"2021-03-05T10:00:00Z"`, `"2021-03-05 10:00:00"`, `"2021-03-05 10:00:00+00:00"`, `"2021-03-05T10:00:00.000"`, `"2021-03-05t10:00z"`,
			`"2021-03-05 12:00:00 +0200"`, `"2021-03-05 02:00:00-08"`, `" 2021-03-05 10:00:00 UTC"`, `"2021/03/05 10:00:00"`, `"20210305T100000Z"`,
			"1614938400", "1614938400000", `"1614938400000000"`, "1614938400000000000", "1.6149384e12",
		},
		midnight: {`"2021-03-05"`, `"20210305"`},
		"none":   {`""`, "null", `"NaT"`},
		"error":  {`"03/05/2021"`, `"2021-13-01"`, "2021", "true", "-1", "1e30", `"Inf"`, `"2021-03-05 10:00:00 PST"`},
	} {
		for _, spelling := range spellings {
			var d date
			got := "none"
			if d.UnmarshalJSON([]byte(spelling)) != nil {
				got = "error"
			} else if !time.Time(d).IsZero() {
				got = time.Time(d).Format(time.RFC3339Nano)
			}
			if got != want {
				t.Errorf("%s gives %s, want %s", spelling, got, want)
			}
		}
	}
}

func TestDatesReachTheTask(t *testing.T) {
	type fields struct {
		ID      string `parquet:"instance_id"`
		Problem string `parquet:"problem_statement"`
		Script  string `parquet:"eval_script"`
		Parser  string `parquet:"log_parser"`
		Tests   string `parquet:"FAIL_TO_PASS"`
	}
	type timestamp struct {
		fields
		At time.Time `parquet:"created_at"`
	}
	type day struct {
		fields
		At int32 `parquet:"created_at,date"`
	}
	type spark struct {
		fields
		At deprecated.Int96 `parquet:"created_at"`
	}
	var files [3]bytes.Buffer
	same := fields{"A__b-1", "Fix.", "true", "parse_log_django", `["a"]`}
	if parquet.Write(&files[0], []timestamp{{same, time.Date(2021, 3, 5, 0, 0, 0, 0, time.UTC)}}) != nil ||
		parquet.Write(&files[1], []day{{same, 18691}}) != nil || parquet.Write(&files[2], []spark{{same, deprecated.Int96{0, 0, 2459279}}}) != nil {
		t.Fatal("cannot write Parquet")
	}
	for i, rows := range []string{files[0].String(), files[1].String(), files[2].String(), strings.Replace(newRow, "{", `{"created_at": "2021-03-05 00:00:00", `, 1)} {
		result, tasks, err := importText(t, rows, Options{})
		if got, _ := os.ReadFile(tasks + "A__b-1/task.toml"); !bytes.Contains(got, []byte("date = 2021-03-05T00:00:00Z")) {
			t.Errorf("file %d gives %s (%+v, %v)", i, got, result, err)
		}
	}
}

func TestPythonLists(t *testing.T) {
	for literal, want := range map[string][]string{
		` [ ] `: {}, `['a', "it's", ]`: {"a", "it's"}, `['\'"\\', "\"\n"]`: {`'"\`, "\"\n"}, `['é\xe9\u00e9', '\d]']`: {"ééé", `\d]`},
		`['a' 'b']`: nil, `['a]`: nil, `['a'`: nil, `['a'] x`: nil, `[,]`: nil, `'a'`: nil, `['a\`: nil,
	} {
		if got, ok := pythonList(literal); ok != (want != nil) || !slices.Equal(got, want) {
			t.Errorf("%s gives %q, %v, want %q", literal, got, ok, want)
		}
	}
}

func FuzzFields(f *testing.F) {
	f.Add(`['a\x41', "b"]`)
	f.Add("2021-03-05 10:00:00+00:00")
	f.Fuzz(func(t *testing.T, field string) {
		if list, ok := pythonList(field); !ok && list != nil {
			t.Errorf("a refused list holds %q", list)
		}
		if at, ok := parseDate(field); ok {
			if _, err := at.UTC().MarshalText(); err != nil {
				t.Error(err)
			}
		}
	})
}
