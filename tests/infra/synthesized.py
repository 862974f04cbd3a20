"""Reads a synthesized stack as Google would have it after an apply."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ga4flow_pipeline.config import Config

PROJECT_NUMBER = "123456789012"

# For each kind of grant: what it is on, and the attribute that names that.
_GRANTS = {
    "google_project_iam_member": ("project", "project"),
    "google_service_account_iam_member": ("account", "service_account_id"),
    "google_storage_bucket_iam_member": ("bucket", "bucket"),
    "google_bigquery_dataset_iam_member": ("dataset", "dataset_id"),
    "google_cloud_run_service_iam_member": ("function", "service"),
    "google_artifact_registry_repository_iam_member": ("images", "repository"),
    "google_dataform_repository_iam_member": ("repository", "repository"),
    "google_secret_manager_secret_iam_member": ("secret", "secret_id"),
    "google_pubsub_subscription_iam_member": ("subscription", "subscription"),
    "google_pubsub_topic_iam_member": ("topic", "topic"),
}


@dataclass(frozen=True)
class Binding:
    member: str
    role: str
    kind: str
    project: str
    name: str
    condition: str = ""


@dataclass(frozen=True)
class Stack:
    config: Config
    folder: Path

    @property
    def json(self) -> dict:
        return json.loads((self.folder / "cdk.tf.json").read_text())

    @cached_property
    def resources(self) -> dict[str, dict]:
        """By address, as written."""
        return {
            f"{type}.{id}": {key: value for key, value in body.items() if key != "//"}
            for type, bodies in self.json["resource"].items()
            for id, body in bodies.items()
        }

    def of(self, type: str) -> dict[str, dict]:
        """By id, with references filled in."""
        return {
            address.partition(".")[2]: self._resolved(body)
            for address, body in self.resources.items()
            if address.startswith(f"{type}.")
        }

    @cached_property
    def bindings(self) -> set[Binding]:
        agents = {
            Binding(
                each["triggers_replace"]["member"],
                given["role"],
                "project",
                given["project"],
                given["project"],
            )
            for each in self.of("terraform_data").values()
            if (run := each["provisioner"][0]["local-exec"])["interpreter"][-1] == "agent"
            for given in [json.loads(run["command"])]
        }
        return agents | {
            Binding(
                body["member"],
                body["role"],
                kind,
                body.get("project", self.config.project),
                body[attribute].rpartition("/")[2],
                body.get("condition", {}).get("expression", ""),
            )
            for type, (kind, attribute) in _GRANTS.items()
            for body in self.of(type).values()
        }

    def roles(self, member: str, kind: str, name: str, project: str = "") -> set[str]:
        """Returns the roles held on a resource, or on all of its project.

        An object is named BUCKET/objects/NAME, as the grants' conditions have it.
        """
        project = self.config.project if project in ("", PROJECT_NUMBER) else project
        places = {(kind, name.partition("/")[0], project), ("project", project, project)}

        def applies(condition: str) -> bool:
            prefixes = re.findall(r'startsWith\("projects/_/buckets/(.*?)"\)', condition)
            return not condition or (kind == "bucket" and name.startswith(tuple(prefixes)))

        held = (each for each in self.bindings if each.member == member and applies(each.condition))
        return {each.role for each in held if (each.kind, each.name, each.project) in places}

    @cached_property
    def custom_roles(self) -> dict[str, set[str]]:
        roles = map(json.loads, self.steps("role"))
        return {each["name"]: set(each["permissions"].split()) for each in roles}

    def steps(self, name: str) -> list[str]:
        """Returns the arguments of each run of a deploy step."""
        runs = (each["provisioner"][0]["local-exec"] for each in self.of("terraform_data").values())
        wanted = ["-m", "cdktf_app.steps", name]
        return [each["command"] for each in runs if each["interpreter"][1:] == wanted]

    def waits_for(self, address: str) -> set[str]:
        text = json.dumps(self.resources[address])
        direct = set(re.findall(r"\w+\.[\w-]+", text)) & self.resources.keys()
        return direct.union(*map(self.waits_for, direct))

    def _resolved(self, value):
        if isinstance(value, dict):
            return {key: self._resolved(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._resolved(each) for each in value]
        if not isinstance(value, str):
            return value
        if file := re.fullmatch(r'\$\{file\("(.*)"\)\}', value):
            return (self.folder / file[1]).read_text()
        text = re.sub(r"(?<!\$)\$\{(\w+)\.([\w-]+)\.([^}]+)\}", self._attribute, value)
        return text.replace("$${", "${").replace("%%{", "%{")

    def _attribute(self, reference: re.Match) -> str:
        type, id, attribute = reference.groups()
        body, project = self.resources[f"{type}.{id}"], self.config.project
        match type.removeprefix("google_"), attribute:
            case "service_account", _:
                email = f"{body['account_id']}@{project}.iam.gserviceaccount.com"
                return email if attribute == "email" else f"projects/-/serviceAccounts/{email}"
            case "project_service_identity", "email":
                service = body["service"].partition(".")[0]
                return f"service-{PROJECT_NUMBER}@gcp-sa-{service}.iam.gserviceaccount.com"
            case "logging_project_sink", "writer_identity":
                return f"writer of {body['project']}/{body['name']}"
            case "pubsub_topic", "id":
                return f"projects/{project}/topics/{body['name']}"
            case "workflows_workflow", "id":
                return f"projects/{project}/locations/{body['region']}/workflows/{body['name']}"
            case "bigquery_data_transfer_config", "name":
                where = f"projects/{PROJECT_NUMBER}/locations/{body['location'].lower()}"
                return f"{where}/transferConfigs/{id}"
            case "cloudfunctions2_function", "service_config[0].uri":
                return f"https://{body['name']}.run.invalid"
        return body.get(attribute, f"{type}.{id}")
