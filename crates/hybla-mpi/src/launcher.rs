//! Whether Open MPI has bound this rank to cores unasked, because it took it for a single thread.

/// Open MPI 4 sets the first when it has bound a rank. Open MPI 5 sets the second for any rank.
const MAY_BE_BOUND: [&str; 2] = ["OMPI_MCA_orte_bound_at_launch", "PRTE_LAUNCHED"];
const REQUEST_VARIABLES: [&str; 6] = [
    "OMPI_MCA_hwloc_",
    "OMPI_MCA_rmaps_base_mapping",
    "OMPI_MCA_rmaps_rank_file",
    "OMPI_MCA_orte_rankfile",
    "PRTE_MCA_hwloc_",
    "PRTE_MCA_rmaps_default_mapping",
];
/// Open MPI 5 keeps its options out of the ranks' environment. These are their beginnings.
const REQUEST_OPTIONS: [&str; 8] =
    ["bind", "map-by", "mapby", "cpu-list", "cpu-set", "cpus-per", "rankfile", "use-hwthread"];
const REQUEST_PARAMETERS: [&str; 3] = ["hwloc_", "rmaps_base_mapping", "rmaps_default_mapping"];

pub(crate) fn binds_by_default() -> bool {
    MAY_BE_BOUND.iter().any(|name| std::env::var_os(name).is_some())
}

/// Whether somebody chose the binding. Only the ranks on `mpirun`'s own node can see its options.
pub(crate) fn sees_a_request() -> bool {
    let is_set = std::env::vars_os().any(|(name, _)| {
        REQUEST_VARIABLES.iter().any(|request| name.to_string_lossy().starts_with(request))
    });
    is_set || parents_arguments().split('\0').any(is_request)
}

fn is_request(argument: &str) -> bool {
    let option = argument.strip_prefix('-').map(|rest| rest.trim_start_matches('-'));
    let (name, requests) = match option {
        Some(option) => (option, &REQUEST_OPTIONS[..]),
        None => (argument, &REQUEST_PARAMETERS[..]),
    };
    requests.iter().any(|request| name.starts_with(request))
}

fn parents_arguments() -> String {
    #[cfg(target_os = "linux")]
    if let Ok(text) =
        std::fs::read(format!("/proc/{}/cmdline", std::os::unix::process::parent_id()))
    {
        return String::from_utf8_lossy(&text).into();
    }
    String::new()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_options_about_cores_are_requests() {
        let requests = |line: &str| line.split(' ').any(is_request);
        assert!(!requests("prterun -n 2 --oversubscribe --mca pml ob1 ./bind --n 4096"));
        for options in [
            "--bind-to core",
            "-map-by node",
            "--cpu-list 0,1",
            "--prtemca hwloc_default_binding_policy core",
        ] {
            assert!(requests(&format!("prterun -n 2 {options} ./program")), "{options}");
        }
    }
}
