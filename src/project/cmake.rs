//! What a CMake project needs in order to build its tests.

use super::{Part, Repository};
use crate::shell::options::listed;

/// The option that turns the tests on. Without it, ctest finds none and passes.
pub fn test_switch(repository: &Repository, part: &Part) -> Option<String> {
    let text = repository.text(&part.folder, "CMakeLists.txt")?;
    let options = text.lines().filter_map(|line| {
        let (command, arguments) = line.split_once('(')?;
        let name = arguments.split(|c: char| !c.is_alphanumeric() && c != '_').next();
        name.filter(|_| command.trim().eq_ignore_ascii_case("option"))
    });
    let is_for_tests = |name: &&str| {
        let last = name.rsplit('_').next().unwrap_or_default();
        listed("TEST TESTS TESTING", &last.to_uppercase())
            && !name.split('_').any(|word| listed("DISABLE NO SKIP WITHOUT", word))
    };
    // The longer names are for special tests, such as `X_CUDA_TEST`.
    options.filter(is_for_tests).min_by_key(|name| name.len()).map(str::to_owned)
}
