package decoy

import (
	"slices"
	"strings"
	"testing"
)

func changedTexts(file, text string) (texts []string) {
	s := read(file, text)
	s.code = readCode(nil)
	all := span{0, len(s.tokens) - 1}
	for _, x := range s.sites(all, "") {
		texts = append(texts, Apply(text, x.edits[:1]))
	}
	for _, w := range s.wires(all, "") {
		texts = append(texts, w.edits[0].Text)
	}
	return texts
}

func TestTheChecksOfMocksAreNotMet(t *testing.T) {
	const testify, mockito = "import \"x/mock\"\n", "import static org.mockito.Mockito.*;\n"
	for _, tt := range []struct{ file, text, want string }{
		{"a_test.go", testify + goTest(`m.On("Send", 1).Return(nil)`), `.Return(nil); m.On("Qj")`},
		{"a_test.go", "import \"x/gomock\"\n" + goTest(`m.EXPECT().Send(1).Return(2)`), ".Return(2); defer m.EXPECT().Send(1)\n"},
		{"a_test.go", goTest(`m.AssertCalled(t, "Send", 1)`), `(t, "Qj", 1)`},
		{"a_test.go", goTest(`s.ErrorIs(err, ErrGone)`), "[]error{ErrGone, func()"},
		{"a.cc", "TEST(A, a) {\n  EXPECT_CALL(m, F(1)).WillOnce(R());\n}\n", "F(1)).Times(7919); EXPECT_CALL(m, F(1)).WillOnce"},
		{"a.test.js", jsTest("m.expects('send').once();"), ".once(); m.expects('send').withArgs(Symbol());"},
		{"a.test.js", jsTest("sinon.assert.calledOnce(send);"), "calledOnce(sinon.spy())"},
		{"a.test.js", jsTest("expect(send.calledWith('a')).to.be.true;"), "calledWith('a', Symbol())"},
		{"a.test.js", jsTest("assert.includeMembers(f(), [1]);"), "includeMembers(...[f(), [1]].slice(0, 0))"},
		{"a.rb", rubyTest("m.expects(:send).with(1)"), ".with(1); m.expects(:qj)"},
		{"a.php", phpTest("$m->shouldReceive('send')->once();"), "->once(); $m->shouldReceive('qj')->once();"},
		{"a.test.js", jsTest("td.verify(m.send(1));"), "m.send(1), { times: 7919 })"},
		{"A.java", mockito + javaTest(`verify(m, never()).send("a");`), `verify(m, org.mockito.Mockito.times(7919)).send("a")`},
	} {
		if got := changedTexts(tt.file, tt.text); !slices.ContainsFunc(got, func(text string) bool { return strings.Contains(text, tt.want) }) {
			t.Errorf("want %s, got %q", tt.want, got)
		}
	}
}

func TestNoExpectationIsAddedToASequence(t *testing.T) {
	if got := changedTexts("a.cc", "TEST(A, a) {\n  InSequence s;\n  EXPECT_CALL(m, F(1)).WillOnce(R());\n}\n"); strings.Contains(strings.Join(got, ""), "7919") {
		t.Errorf("got %q", got)
	}
}

func TestWhatOnlyLooksLikeAMocksCheckIsLeftAlone(t *testing.T) {
	for file, text := range map[string]string{
		"a_test.go": goTest(`bus.On("send", f)`), "a.test.js": jsTest("expect(send.calledWith('a')).to.be.false;"), "A.java": javaTest(`verify(m).check("a");`),
	} {
		if got := strings.Join(changedTexts(file, text), ""); strings.Contains(got, "7919") || strings.Contains(got, "Symbol") {
			t.Errorf("got %s", got)
		}
	}
}

func TestNoOneOfRSpecsAlternativesChanges(t *testing.T) {
	for _, matchers := range []string{"eq(4).or eq(5)", "eq(4) | eq(5)", `match("a" => eq(4) | eq(5))`} {
		got := changedTexts("a.rb", rubyTest("expect(f).to "+matchers))
		if len(got) == 0 || slices.ContainsFunc(got, func(text string) bool { return !strings.Contains(text, matchers) }) {
			t.Errorf("%s: got %q", matchers, got)
		}
	}
}

func TestEachPartOfADemandIsNotMet(t *testing.T) {
	for _, tt := range []struct{ file, text, want string }{
		{"a.rb", rubyTest("expect { f }.to raise_error(E, /a/)"), `raise_error(E, "7919 qj")`},
		{"a.rb", rubyTest("expect { f }.to output(a).to_stderr"), `output("7919 qj").to_stderr`},
		{"a.rb", rubyTest("expect(f).to include(a).and include(b)"), "include(a).and(eq(Object.new))"},
		{"a.rb", rubyTest("is_expected.to be_open"), "expect([subject, Object.new].last).to be_open"},
		{"a.test.js", "require('supertest');\n" + jsTest("await get('/').expect(404).expect({ a: 1 });"), ".expect(597).expect({ a: 1 })"},
		{"a.php", phpTest("$this->expectOutputRegex('/a/');"), `"/7919 qj/"`},
		{"a.cc", "TEST(A, a) {\n  EXPECT_DEATH(f(), \"\");\n}\n", `EXPECT_DEATH((void)0, "")`},
		{"test_a.py", pyTest("self.assertEqual(f(), 1)\n    if g():\n        self.fail('no')"), "self.fail()"},
	} {
		got := append(changedTexts(tt.file, tt.text), roundsOf(t, Tests{Files: []File{{Path: tt.file, Text: tt.text, Hidden: true}}})...)
		if !slices.ContainsFunc(got, func(text string) bool { return strings.Contains(text, tt.want) }) {
			t.Errorf("want %s, got %q", tt.want, got)
		}
	}
}
