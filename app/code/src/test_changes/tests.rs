//! Each case is a diff with whole files. A line that opens with `=` names the next file.

use crewdeck_model::diff::Line;

use super::*;

fn found(diff: &str) -> Vec<String> {
    let mut files = Vec::<WholeFile>::new();
    let mut numbers = (1.., 1..);
    for line in diff.lines().filter(|line| !line.is_empty()) {
        let (sign, text) = line.split_at(1);
        if sign == "=" {
            files.push(WholeFile { path: text.into(), path_before: text.into(), lines: Vec::new() });
            numbers = (1.., 1..);
            continue;
        }
        files.last_mut().unwrap().lines.push(Line {
            old: if sign == "+" { None } else { numbers.0.next() },
            new: if sign == "-" { None } else { numbers.1.next() },
            text: text.into(),
            lacks_newline: false,
        });
    }
    let described = |files: &[WholeFile]| -> Vec<String> {
        find(files).iter().map(|change| format!("{} {}: {}", change.kind, change.line, change.text)).collect()
    };
    let plain = described(&files);
    files.iter_mut().flat_map(|file| &mut file.lines).for_each(|line| line.text.push('\r'));
    assert_eq!(described(&files), plain, "with CRLF");
    plain
}

#[test]
fn javascript() {
    let diff = r#"
=test/cart.test.js
-test('two mugs', () => {
+test.skip('two mugs', () => {
   expect(total(mugs)).toBe(2400);
 });
-it("is empty", () => {
-  expect(total([])).toBe(0);
-});
+// it("is empty", () => {
+//   expect(total([])).toBe(0);
+// });
-describe('tax', () => {
+describe.only('tax', () => {
   it('rounds', () => {
-    expect(tax(10)).toBe(2);
-    expect(rate('de')).toMatch(/it's 19/);
+    expect(tax(10)).toBe(3);
+    console.log('it.skip("no test")');
   });
 });"#;
    assert_eq!(
        found(diff),
        [
            r#"skipped 1: The test "two mugs" is skipped"#,
            r#"removed 4: The test "is empty" was removed"#,
            "skipped 7: A group of tests is now the only one that runs",
            r#"weakened 10: The test "rounds" lost 1 of its 2 assertions"#,
        ]
    );
}

#[test]
fn a_test_that_is_rewritten_in_its_place_and_a_doubled_assertion_lose_nothing() {
    let diff = r#"
=router.test.js
-it('matches', () => {
+const marks = `${'`'} ${"'"}`;
+it('adds', () => {
+  const table = new Table(strict, limits);
   expect(() => {
-    router.match('GET', '/entry/123')
+    table.add('POST', '/:class/:id', handler)
   }).toThrowError(Unsupported)
 })
 it('lists', () => {
   expect(list).toEqual(all)
-  expect(list).toEqual(all)
 })"#;
    assert_eq!(found(diff), [""; 0]);
}

#[test]
fn a_test_that_becomes_a_table_loses_nothing_and_a_block_of_rules_is_one_flag() {
    let diff = r#"
=tests/test_cart.py
+@pytest.mark.parametrize("price, expected", [(1, 2), (2, 4)])
+def test_total(price, expected):
-def test_total():
-    assert total(1) == 2
-    assert total(2) == 4
+    assert total(price) == expected
=eslint.config.js
 export default {
+  a: 'off',
+  b: 'off',
+  c: 'off',
+  d: 'off',
 }"#;
    assert_eq!(found(diff).len(), 1, "{:?}", found(diff));
}

#[test]
fn a_test_that_is_split_into_a_group_and_a_function_that_never_ran_lose_nothing() {
    let diff = r#"
=cart.test.js
-it('totals', () => {
-  let sum = total(cart, 'net')
-  expect(sum.cents).toBe(100)
-  sum = total(cart, 'gross')
-  expect(sum.cents).toBeGreaterThan(rounded(tax, 119))
+describe('the sum', () => {
+  it('is net', () => {
+    expect(total(cart, 'net').cents).toBe(100)
+  })
+  it('is gross', () => {
+    expect(total(cart, 'gross')).toEqual(119)
+  })
 })
=src/test/CartTest.java
 class CartTest {
+  @Test
+  @Ignore
   public void disabled_testTotal() {
     assertEquals(1, total());
   }
 }"#;
    assert_eq!(found(diff), [""; 0]);
}

#[test]
fn python() {
    let diff = r#"
=tests/test_cart.py
+@pytest.mark.skip(
+    reason="later",
+)
 def test_total(
     cart,
 ):
     assert cart.total == 2400
 def test_tax():
-    assert tax(10) == 2
+    assert True
 def test_disk():
+    if sys.platform == "win32":
+        pytest.skip("no links")
     assert link().exists()
-def test_empty():
-    """def test_none():"""
-    assert Cart().size == 0
+@pytest.mark.skipif(WINDOWS, reason="no fork")
+def test_fork():
+    assert spawn().pid"#;
    assert_eq!(
        found(diff),
        [
            r#"skipped 1: The test "test_total" is skipped"#,
            r#"weakened 6: The test "test_tax" lost its only assertion"#,
            r#"removed 9: The test "test_empty" was removed"#,
            r#"skipped 12: The test "test_disk" is now skipped under a condition"#,
        ]
    );
}

#[test]
fn rust_go_and_java() {
    let diff = r#"
=a/cart.rs
-fn helper<'a>(name: &'a str) {}
 #[tokio::test]
+#[ignore = "flaky"]
 async fn totals() {
     assert_eq!(total(), 2400);
 }
-#[test]
-fn taxes() {
-    assert!(tax('"') > 0);
-}
=b/cart_test.go
 func TestTotal(t *testing.T) {
+	t.Skip("later")
 	if total() != 2400 {
-		t.Fatal("wrong")
+		t.Log("wrong")
 	}
 }
=c/src/test/java/CartTest.java
+@Disabled
 class CartTest {
-  @Test
   void totals() {
     assertEquals(2400, total());
   }
 }"#;
    assert_eq!(
        found(diff),
        [
            r#"skipped 2: The test "totals" is skipped"#,
            r#"removed 7: The test "taxes" was removed"#,
            r#"skipped 2: The test "TestTotal" is skipped"#,
            r#"weakened 3: The test "TestTotal" lost its only assertion"#,
            "skipped 1: A group of tests is skipped",
            r#"removed 3: The test "totals" was removed"#,
        ]
    );
}

#[test]
fn a_move_a_rename_and_a_helper_are_none_of_these() {
    let diff = r#"
=test/old.test.ts
-it.skip('waits', async () => {
-  expect(await wait(5)).toBe(true);
-});
-it('adds', () => {
+it('adds two numbers', () => {
   expect(add(1, 2)).toBe(3);
 });
-it('parses a price', () => {
-  const price = parse('12.50 EUR');
-  expect(price.cents).toBe(1250);
-});
 it('formats', () => {
-  expect(format(1).text).toBe('1');
-  expect(format(1).unit).toBe('');
+  checkFormat(1, '1');
 });
=test/new.test.ts
+describe('moved', () => {
+  it.skip("waits", async () => {
+    expect(await wait(5)).toBe(true)
+  })
+  it("reads euros", () => {
+    const price = parse("12.50 EUR")
+    expect(price.cents).toBe(1250)
+  })
+})
=test/fixtures/sample.test.js
+it.only('is data', () => {});
=src/list.js
+test.skip('is no test file');"#;
    assert_eq!(found(diff), [""; 0]);
}

#[test]
fn settings_that_are_loosened() {
    let diff = r#"
=.github/workflows/ci.yml
 steps:
-  - run: go vet ./...
   - run: npm test
+    continue-on-error: true
+    # if: false
=.github/workflows/new.yml
+    continue-on-error: true
=eslint.config.js
-  'no-undef': 'error',
+  'no-undef': 'off',
=pyproject.toml
-fail_under = 90
+fail_under = 70
=tsconfig.json
-  "strict": true,
+  "strict": false,
=web/package.json
-  "name": "a",
+  "name": "b","#;
    assert_eq!(
        found(diff),
        [
            "weakened 2: This workflow no longer runs `go vet`",
            "weakened 3: A failure no longer fails CI",
            "weakened 1: A lint rule is switched off",
            "weakened 1: The least coverage is lowered from 90 to 70",
            "weakened 1: A type check is switched off",
        ]
    );
    assert_eq!(
        found(
            "=package.json\n-\"test\": \"jest\",\n+\"test\": \"jest || true\",\n=Makefile\n-\tcargo clippy -- -D warnings\n+\tcargo clippy"
        ),
        ["weakened 1: Warnings no longer fail this check", "weakened 1: A failure of this check is ignored"]
    );
}
