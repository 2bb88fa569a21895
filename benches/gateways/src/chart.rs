//! The bar charts of the manual.

use crate::process::given;

const ROW: usize = 28;
const LONGEST_BAR: f64 = 380.0;

/// Leaves `NAME.svg` in the benchmark's folder. Each bar is a gateway, with its calls a second.
pub fn draw(name: &str, bars: &[(&str, f64)]) {
    let fastest = bars.iter().map(|(_, rate)| *rate).fold(1.0, f64::max);
    let height = ROW * bars.len() + 44;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 680 {height}" width="680" font-family="sans-serif" font-size="13">
<rect width="680" height="{height}" fill="#fff"/>
<text x="12" y="22" font-weight="bold">Calls a second: {name}</text>
"##
    );
    for (row, (gateway, rate)) in bars.iter().enumerate() {
        let top = 36 + ROW * row;
        let baseline = top + 15;
        let width = LONGEST_BAR * rate / fastest;
        let colour = if gateway.starts_with("Interlock") {
            "#2f6fde"
        } else {
            "#9aa3af"
        };
        svg += &format!(
            r#"<text x="12" y="{baseline}">{}</text><rect x="220" y="{top}" width="{width:.0}" height="20" fill="{colour}"/><text x="{:.0}" y="{baseline}">{rate:.0}</text>
"#,
            gateway.replace('`', ""),
            226.0 + width
        );
    }
    std::fs::write(
        format!("{}/{name}.svg", given("BENCH_FOLDER")),
        svg + "</svg>\n",
    )
    .unwrap();
}
