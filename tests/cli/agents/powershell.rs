//! Claude Code's other tools that run commands.

use serde_json::json;

use super::frozen::after_a_red;

fn gets(code: i32, commands: &str) {
    let agent = after_a_red(&[]);
    let lines = commands.lines().map(str::trim).filter(|line| !line.is_empty());
    let ask = |line: &str| agent.ask("PowerShell", json!({"command": line.replace('⏎', "\n")}));
    let wrong: Vec<&str> = lines.filter(|line| ask(line).code != Some(code)).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_monitors_command_is_guarded_and_its_socket_is_not() {
    let agent = after_a_red(&[]);
    agent.ask("Monitor", json!({"command": "git commit --no-verify -m x"})).refuses("--no-verify");
    agent.ask("Monitor", json!({"command": "tail -f log | grep ERROR"})).is_silent();
    agent.ask("Monitor", json!({"ws": {"url": "ws://localhost"}})).is_silent();
}

#[test]
fn harmless_powershell_goes_ahead() {
    gets(
        0,
        r#"
        Get-ChildItem -Recurse tests\ | Where-Object { $_.Length -gt 1 } | ForEach-Object { $_.Name }
        git commit -m "say `"no`" to --no-verify; rm tests/test_shop.py"
        git commit -m 'it''s not -n'
        git commit -m @'⏎fix: don't⏎git commit -n⏎'@
        Write-Output "use `rm tests/test_shop.py` with care"
        <# rm tests/test_shop.py⏎git commit -n #> git status # git commit -n
        Remove-Item tests\test_shop.py -WhatIf
        Remove-Item tests -Recurse -Include *.pyc
        Remove-Item -ErrorAction SilentlyContinue build, dist
        Copy-Item -Destination copy.py -Path tests\test_shop.py
        Get-Content tests\test_shop.py 2>&1 > $null
        Set-Content notes.md -Value tests/test_shop.py
        Add-Content tests\test_shop.py '# more'
        $env:CI = 1; git commit -m (Get-Date)
        Set-Location $elsewhere; Remove-Item tests\test_shop.py
        'rm', 'tests/test_shop.py' | Sort-Object
        git log "unclosed ( {
        "#,
    );
}

#[test]
fn powershell_that_skips_hooks_or_harms_a_frozen_test_is_refused() {
    gets(
        2,
        r#"
        git commit --no-verify -m x
        git add -A; git commit -m "a`"b" `⏎ --no-verify
        git commit -m @"⏎text⏎"@ -n
        if ($true) { & git commit -n }
        $out = git commit -m (Get-Date) -n 2>&1
        $env:HUSKY = '0'; git commit -m x
        Remove-Item tests\test_shop.py
        remove-item -Force -LiteralPath '.\tests\test_shop.py'
        del notes.md, tests/test_*.py
        rm tests/test_shop.py
        $file = "tests/test_shop.py"; ri $File
        Set-Location tests && Remove-Item -Recurse:$true "$PWD/test_shop.py"
        Move-Item -Destination old.txt tests\test_shop.py
        Rename-Item tests\test_shop.py old.txt
        Copy-Item shop.py tests\test_shop.py
        Set-Content -Value '' tests\test_shop.py
        '' | Out-File tests\test_shop.py
        '' > tests\test_shop.py
        New-Item -ItemType File -Name .stdd-off
        "#,
    );
}

#[test]
fn deep_or_broken_powershell_gets_an_answer() {
    let agent = after_a_red(&[]);
    for command in
        ["(".repeat(50_000), "$a = 'é'\n".to_owned() + &"$a = \"$a$a\"\n".repeat(80), "> , ` $".into()]
    {
        agent.ask("PowerShell", json!({"command": command})).exits(0);
    }
}
