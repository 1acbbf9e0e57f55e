"""What pages say of a job that has made no run."""

from tests.support import jobs
from tests.support.pages import Reader


def test_a_waiting_or_failed_job_is_told_of_where_its_run_would_be(site, project, agent):
    jobs.register(project, site, agent)
    job_id, reader = jobs.ended(site, jobs.start_job(site, agent))["id"], Reader(site).sign_in()
    site.sql("DELETE FROM runs")
    paths = ("/", f"/?job={job_id}", f"/runs/{job_id}")

    site.sql("UPDATE jobs SET due_at = 1e12, tries = 0")
    for page in map(reader.open, paths):
        assert page.text.count(f"QUEUED Gate for {agent}") == 1
        assert any("data-pending" in found for _, found in page.elements)

    problem = b'{"exit_code": 20, "code": "down", "cause": "it broke.", "fix": "Mend it."}'
    site.sql("UPDATE jobs SET due_at = NULL, problem = :problem", problem=problem)
    for page in map(reader.open, paths):
        assert "could not run: it broke. Mend it." in page.text
        assert not any("data-pending" in found for _, found in page.elements)

    site.sql("UPDATE jobs SET created_at = created_at - 7200")
    assert "could not run" not in reader.open("/").text + reader.open("/?job=forgotten").text
