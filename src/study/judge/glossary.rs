//! The terms that a report uses.

use crate::report::Phrase;
use crate::text::tr;

pub fn terms() -> Vec<Phrase> {
    let terms = [
        tr!(
            "An arm is one way to set the agent up. The baseline is the present one, a candidate \
             has your change, and the control has no skills and, where it can, more \
             effort.",
            "アームはエージェントの設定の 1 つです。ベースラインは現在の設定、候補は変更後、\
             control はスキルなしで、可能なら effort を上げたものです。"
        ),
        tr!(
            "A cell is one run of one task in one arm. A pass is one run of each task.",
            "セルは 1 タスクを 1 アームで 1 回実行したものです。1 巡は各タスク 1 回の実行です。"
        ),
        tr!(
            "F2P tests fail before a task is done, and should then pass. Raw F2P is the share \
             that does, as a mean over tasks, and headroom is the rest.",
            "F2P テストは、タスクの前は失敗し、完了後は通るべきテストです。素の F2P \
             はその通過率のタスク平均で、伸びしろは残りです。"
        ),
        tr!(
            "P2P tests are the existing ones, which should go on passing. A run that passes both \
             kinds has solved its task.",
            "P2P テストは、通り続けるべき既存のテストです。両方をすべて通過すると解決です。"
        ),
        tr!(
            "pp are percentage points: from 50% to 60% is +10 pp.",
            "pp はパーセントポイントです。50% から 60% は +10 pp です。"
        ),
        tr!(
            "An interval holds the true difference on these tasks. Chance puts that past a given \
             end about one time in twenty, however long a study goes on.",
            "区間は、これらのタスクでの真の差が入る範囲です。スタディをどれだけ続けても、\
             片側の端を偶然超えるのは約 20 回に 1 回です。"
        ),
        tr!(
            "Noise is what a difference stays within, nine times in ten, when nothing has changed. \
             p is how often chance alone gives one as large.",
            "ばらつきは、何も変えなくても 10 回に 9 回は差がその中に収まる幅です。p \
             は、偶然だけで同じ大きさの差が出る確率です。"
        ),
        tr!(
            "A freeze fixes the tasks and their tests, and an evaluation tries one set of \
             candidates on it. A hold-out is a task that is kept back, to expose tuning.",
            "固定はタスクとそのテストを確定させたもの、評価はその上で候補を 1 組試すことです。\
             ホールドアウトは、過適合を見つけるために取っておくタスクです。"
        ),
    ];
    terms.into_iter().map(Phrase::ours).collect()
}
