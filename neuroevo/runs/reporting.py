"""The report of a run, whether it has finished, is running or was stopped."""

import logging
from dataclasses import replace

from neuroevo.errors import InputError
from neuroevo.report.page import write_report
from neuroevo.report.results import Results
from neuroevo.runs.folder import Folder
from neuroevo.runs.identity import experiment_in, task_in

log = logging.getLogger(__name__)


def report(folder: Folder) -> Folder:
    """Write `report.html` and `plots/`, and nothing else. Return their folder: in a comparison, perhaps one run's."""
    if part := folder.read_summary().get("part"):
        log.info("The comparison has not finished, so this is the report of its current run.")
        folder = Folder(folder.runs / part)
    results = Results.of(folder.path)
    if not (results.parts or results.summary["status"] == "finished"):
        results = _scored(results, folder)
    write_report(folder, results, folder.experiment.read_text(encoding="utf-8"))
    return folder


def _scored(results: Results, folder: Folder) -> Results:
    if "answer" in results.summary:  # It was stopped while reporting, and may have learnt the test rows since.
        return results
    try:
        task = task_in(folder, experiment_in(folder))
        if task.fingerprint != results.summary["fingerprint"]:
            raise InputError("It has changed since the run began.")
    except InputError as error:
        log.warning("The report has no test scores, as the data cannot be used. %s", error)
        return results
    findings = task.assess(results.model, 1)
    return replace(results, summary=results.summary | findings.facts, front=findings.front, evidence=findings.evidence)
