from tests.live.report import table


def pytest_terminal_summary(terminalreporter):
    reports = [*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed")]
    if noted := [
        dict(report.user_properties) for report in reports if "task" in dict(report.user_properties)
    ]:
        terminalreporter.section(f"tasks on {noted[0]['model']}")
        for line in table(sorted((each["task"] for each in noted), key=lambda result: result[0])):
            terminalreporter.line(line)
