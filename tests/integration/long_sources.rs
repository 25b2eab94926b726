//! Sources too long for one packet.

use lore_engine::text::parts;
use lore_tests::text;
use serde_json::json;

use crate::vault;

#[test]
fn parts_are_bounded_and_together_are_every_byte() {
    for source in
        ["A line of the ledger.\n".repeat(150_000) + "Last: curlew.", "鹭".repeat(3_000_000), "word ".repeat(1_800_000)]
    {
        let parts = parts(&source, 100_000);
        assert!(parts.iter().all(|part| (1..=100_000).contains(&part.span().len()) && part.count == parts.len()));
        assert!(parts.iter().map(|part| &source[part.span()]).collect::<String>() == source);
        assert_eq!(parts.last().unwrap().last_line, source.lines().count());
    }
}

#[test]
fn each_prepare_gives_the_next_part_and_coverage_follows() {
    let lore = vault();
    let file = lore.write("long.txt", "The same line of the ledger.\n".repeat(8000) + "Last: curlew.\n");
    let source = text(&lore.ok(&["source", "add", &file])["source"]["source_id"]);
    let coverage = || lore.ok(&["source", "show", &source])["coverage"].take();
    let mut runs = Vec::new();
    for index in 1..=3 {
        assert_eq!([&coverage()["compiled_parts"], &coverage()["complete"]], [&json!(index - 1), &json!(false)]);
        let packet = lore.ok(&["compile", "prepare", "--budget", "0", &source])["packet"].take();
        let (run, part, slug) = (text(&packet["run_id"]), &packet["input"]["part"], format!("part{index}"));
        assert_eq!([&part["index"], &part["count"]], [index, 3]);
        assert_eq!(text(&packet["input"]["content"]).contains("curlew"), index == 3);
        lore.submit(&run, &[lore.change(&slug, "Noted.", "The same line")]);
        lore.ok(&["apply", &run]);
        assert!(lore.read(&slug).contains(&format!(", line {}](", part["first_line"])));
        runs.push(run);
    }
    assert_eq!(
        coverage(),
        json!({"parts": 3, "compiled_parts": 3, "lines": 8001, "compiled_lines": 8001, "complete": true})
    );
    lore.refused(&["compile", "prepare", &source], "already_compiled");
    lore.ok(&["rollback", &runs[1]]);
    assert_eq!(lore.ok(&["compile", "prepare", "--budget", "0", &source])["packet"]["input"]["part"]["index"], 2);
}

#[test]
fn parts_of_changing_sizes_fit_their_budgets_leave_nothing_out_and_name_their_columns() {
    let (lore, rows) = (vault(), (0..3000).map(|n| format!("\"Firm {n}\",{n},{}\n", 7 * n)).collect::<String>());
    let (whole, mut seen) = (format!("supplier,paid,owed\n{rows}"), String::new());
    let source = text(&lore.ok(&["source", "add", &lore.write("ledger.csv", &whole)])["source"]["source_id"]);
    for budget in [30_000, 9000, 16_000].into_iter().cycle() {
        let reply = lore.run(&["compile", "prepare", &source, "--budget", &budget.to_string()]).json;
        let (input, run) = (&reply["data"]["packet"]["input"], text(&reply["data"]["run"]["run_id"]));
        assert!(reply.to_string().len() <= budget);
        assert_eq!(input["header"].as_str(), (!seen.is_empty()).then_some("supplier,paid,owed"));
        seen += &text(&input["content"]);
        lore.submit(&run, &[]);
        lore.ok(&["apply", &run]);
        if input["part"]["index"] == input["part"]["count"] {
            break;
        }
    }
    assert!(seen == whole);
    lore.refused(&["compile", "prepare", &source], "already_compiled");
}
