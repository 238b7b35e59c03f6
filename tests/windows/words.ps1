# Reads a JSON list of commands. For each, prints the words that PowerShell would run, or null if
# it would not take the command for one call of a program.
using namespace System.Management.Automation.Language

foreach ($command in [Console]::In.ReadToEnd() | ConvertFrom-Json) {
    $errors = $null
    $tree = [Parser]::ParseInput($command, [ref]$null, [ref]$errors)
    $calls = @($tree.FindAll({ $args[0] -is [CommandAst] }, $true))
    $words = @($calls.CommandElements)
    if ($errors -or $calls.Count -ne 1 -or ($words | Where-Object { $_ -isnot [StringConstantExpressionAst] })) {
        'null'
    } else {
        ConvertTo-Json -Compress @($words.Value)
    }
}
